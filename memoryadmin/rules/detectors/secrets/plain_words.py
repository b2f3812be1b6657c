"""Telling a password that is an ordinary word from a word about the password: "is sunshine", "is expired"."""

import re

from memoryadmin.rules import lazy
from memoryadmin.rules.detectors.secrets.words import any_of

_GRAMMAR = """
    a an the my his her their our your its this that these those it he she they we you i is are was were be been has
    have had do does did not no yes in on at to of for from with without by via as and or but if so too very still
    now also only just always never often again already same different what which who when where how why there here
    can cannot could should must will would may might about under over up out all any some none one two six eight
    something nothing anything someone user users customer client isn't doesn't don't won't can't
    не нет да в во на от для из с со у к по о об за при без через и или но а же бы ли что как где когда это этот тот
    та то он она оно они я мы вы его ее их мой моя свой свое ваш наш все всегда никогда уже еще тоже также только
    очень слишком снова опять там тут здесь есть был была было будет один такой пользовател* клиент*
"""
_STATES = """
    true false null nil none undefined unknown empty blank ok okay fine good bad wrong right correct incorrect valid
    invalid weak strong short long simple easy hard complex secure insecure safe unsafe secret private public new old
    reset set unset sent lost kept known forgotten forgot stolen written hidden broken given shown taken chosen due
    temporary permanent optional mandatory necessary default unique random active inactive current ready present
    absent case-sensitive sensitive confidential important personal identical similar obsolete stale available
    unavailable visible acceptable readable guessable memorable difficult numeric alphanumeric tricky outdated string
    str text required password passwords passphrase login email sms phone support help success failure error today
    yesterday tomorrow monthly weekly daily change update recover protect access enter log sign open unlock continue
    expired expire changed updated locked blocked disabled saved stored pending leaked compromised verify confirm use
    keep see ask n/a tbd todo maiden birthday standard strict enough awful lame silly stupid dumb ancient fresh
    nonsense rubbish garbage please fingerprint comply match satisfy avoid stop prevent
    отпечаток сам сама устарел утек подошел
    great poor decent useless pointless ridiculous terrible horrible predictable obvious trivial basic generic gone
    somewhere elsewhere
    пароль парол[яие] логин секрет тайна почт* смс сброс смена восстановление ошибка проблема вопрос дата имя кличка
    девичья фамилия название номер минимум максимум сегодня вчера завтра верен неверен слаб пуст нужен известен
    неизвестен сброшен изменен установлен сохранен забыл* потерял* помнит знает надежен обязателен действителен
    недействителен истек забыт утерян задан скрыт принят нужно надо можно нельзя
    (?:не)?(?:верн|правильн|надежн|известн|безопасн|актуальн|действительн|обязательн|корректн)*
(?:слаб|сложн|прост|коротк|длинн|стар|нов|временн|постоянн|прежн|стандартн|одинаков|друг|общ|личн|пуст|разн)[оыиа][йеям]
"""
_VERB_FORMS = r"""
      [a-z-]{3,}(?:[^e]ed|ing|[ai]ble|less)
    | [а-я]{2,}(?:[еая]н[оы]?|[аяеи]ть|[аяи]л[аи]?|[аяеу]ет|[аяеу]ют?|ит|ся|сь)
"""
_NEVER = lazy.regex(any_of(_GRAMMAR + _STATES))
_GRAMMAR_WORD = lazy.regex(any_of(_GRAMMAR))
_VERB = lazy.regex(_VERB_FORMS, re.VERBOSE)


def is_grammar(word: str) -> bool:
    return bool(_GRAMMAR_WORD.fullmatch(word))


def is_remark(word: str) -> bool:
    return bool(_NEVER.fullmatch(word))


def may_be_verb(word: str) -> bool:
    return bool(_VERB.fullmatch(word))
