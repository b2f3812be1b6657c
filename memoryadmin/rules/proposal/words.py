"""What the words in labels, keys, fields and table names usually mean, in English and Russian."""

import re
from collections.abc import Collection
from enum import Enum, auto

from memoryadmin.rules.config import Kind


class Role(Enum):
    PERSON = auto()  # the id after it is a person's
    THING = auto()  # the id after it is not
    MEMORY = auto()  # what an agent keeps about a person
    SHARED = auto()  # material that is the same for everybody
    EITHER = auto()  # kept under a person's id about as often as under its own
    PLAIN = auto()  # structure that says nothing about the owner
    TOPIC = auto()  # one of an open-ended set, such as the categories of a to-do list


def vocabulary(text: str) -> frozenset[str]:
    """The listed words, with their regular English plurals."""
    listed = text.split()
    return frozenset(listed + [word[:-1] + "ies" if word[-1] == "y" else word + "s" for word in listed if word[1:]])


KINDS = {
    Kind.PROFILE: vocabulary("profile bio identity demographic профиль профили анкета анкеты"),
    Kind.INSTRUCTIONS: vocabulary("instruction prompt procedural procedure rule directive инструкция инструкции"),
    Kind.EPISODES: vocabulary(
        """episode episodic event history experience interaction example summary journal conversation
        эпизод эпизоды история события"""
    ),
    Kind.NOTES: vocabulary("note todo task reminder scratch scratchpad draft заметка заметки задачи напоминания"),
    Kind.DOCUMENTS: vocabulary("doc document file filesystem upload attachment artifact документы файлы"),
    Kind.FACTS: vocabulary("fact semantic preference pref triple факт факты предпочтения"),
}

_ROLES = {
    Role.PERSON: vocabulary(
        """user usr uid u customer cust cus client member person people patient student learner employee player
        subscriber candidate buyer shopper visitor
        пользователь пользователи клиент клиенты покупатель покупатели сотрудник сотрудники люди"""
    ),
    Role.THING: vocabulary(
        """org organization organisation tenant company team workspace ws project proj group department channel guild
        room repo repository product sku article chunk page run job assistant asst model graph checkpoint course
        category topic version cache log
        организация организации компания компании команда команды отдел проект проекты товар товары"""
    ),
    Role.SHARED: vocabulary(
        """handbook kb knowledgebase faq policy manual guide guideline wiki catalog catalogue glossary playbook doc
        documentation template shared global public common system skill corpus
        справочник каталог регламент регламенты общее общие база"""
    ),
    Role.EITHER: vocabulary(
        """thread session chat conversation conv agent bot order ticket document knowledge account
        чат чаты диалог диалоги заказ заказы документы знания"""
    ),
    Role.MEMORY: frozenset().union(
        *KINDS.values(),
        vocabulary(
            """memory mem memo ltm recall reflection insight observation interest goal habit feedback setting context
            info collection contact relationship entity cart wishlist bookmark favorite
            память воспоминания настройки интересы"""
        ),
    ),
    Role.PLAIN: vocabulary(
        """app application data store storage state config configuration meta metadata index archive long short term
        longterm message email mail token oauth auth credential secret tool stat metric usage item record list
        prod production staging dev main core crm langgraph langmem private id by данные"""
    ),
    Role.TOPIC: vocabulary(
        """work personal home family health food travel shopping grocery finance hobby music sport fitness study
        school general misc other urgent sale support billing engineering marketing design hr legal ops research
        работа дом личное семья здоровье покупки еда учёба продажи поддержка"""
    ),
}
# A word in several lists takes the first one's role.
ROLES = {word: role for role, listed in reversed(_ROLES.items()) for word in listed}

CONVERSATIONS = vocabulary("thread session chat conversation conv dialog dialogue чат чаты диалог диалоги")
# What agents write when nobody is signed in. Such an id turns up anywhere, so it proves nothing.
PLACEHOLDERS = frozenset({"default", "anonymous", "anon", "guest", "unknown", "none", "null", "test", "demo", "admin"})
FIRST_NAMES = vocabulary(
    """aaron adam ahmed alan alex alexander alexey ali alice amy ana andrew andrey ann anna anton ben bob boris brian
    carl carlos carol charlie chen chris daniel dan daria dave david diana dmitry elena emily emma eric erin eve fatima
    frank george grace hannah harry heidi helen henry igor irina ivan jack james jan jane jim joe john jose juan judy
    julia karen kate kevin laura lena leo linda lisa lucas lucy maria marina mark mary masha matt max maxim michael mike
    mikhail mohammed natalia natasha nick nina oleg olga olivia omar oscar paul pavel peter petr priya rachel rahul raj
    robert sam sara sarah sasha sergey sofia sophia steve susan svetlana tatiana thomas tim tom victor vladimir wei
    william yuri zoe александр алексей алиса андрей анна борис дмитрий елена иван ирина мария михаил наталья ольга
    павел пётр сергей татьяна"""
)

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_TOKEN = re.compile(r"[^\W\d_]+|\d+")
_ID_WORDS = frozenset({"id", "ids", "uuid", "guid"})
_HANDLES = frozenset({"name", "email", "phone", "login", "key", "ref", "number", "identifier"})
_CONTAINERS = vocabulary("profile personal basic info information detail identity contact data value контакты")
_FIRST = ("firstname", "givenname", "namefirst", "namegiven", "имя")
_LAST = ("lastname", "familyname", "surname", "namelast", "namefamily", "фамилия")
_NAME_FIELDS = (
    (("fullname", "namefull", "фио"),),
    ((*_FIRST, "name"), _LAST),
    (("name", "displayname", *_FIRST, "preferredname", "nickname", *_LAST),),
)
_CONTACT_FIELD = re.compile(
    r"(primary|work|home|mobile|cell)?(e?mail|phone|telephone|tel|mobile|telegram|whatsapp|почта|телефон)"
    r"(s|address|number)?"
)


def tokens(text: str) -> list[str]:
    """`userProfile_2` is user, profile and 2."""
    return _TOKEN.findall(_CAMEL_HUMP.sub(" ", text[:200]).lower())


def role_of(label: str) -> Role | None:
    """The role of a label's last meaningful word: `user_documents` are documents, and `user_data` is a user's."""
    words = tokens(label)
    if len(words) > 1 and words[-1] in ("assistant", "agent", "bot"):
        return Role.PLAIN  # `email_assistant` names the application, and no assistant's id follows
    roles = [ROLES[word] for word in words if word in ROLES]
    return next((role for role in reversed(roles) if role is not Role.PLAIN), Role.PLAIN if roles else None)


def kind_named(label: str) -> Kind | None:
    return next((kind for word in reversed(tokens(label)) for kind, listed in KINDS.items() if word in listed), None)


def names_person(field: str) -> bool:
    """Whether a field, a column or a metadata key is named like `user_id`, `customerId` or `customer.id`."""
    words = tokens(field)
    if words[-1:] in (["userid"], ["username"]) or words[-2:] == ["owner", "id"]:
        return True
    if len(words) > 1 and words[-1] in _ID_WORDS | _HANDLES:
        words.pop()
    # An OAuth client is a program.
    return bool(words) and ROLES.get(words[-1]) is Role.PERSON and "oauth" not in words


def names_thing(field: str) -> bool:
    """Whether it is named like `org_id`, `workspace` or `thread_id`."""
    words = [word for word in tokens(field) if word not in _ID_WORDS | _HANDLES]
    # A messenger's private chat has the id of its person, and an account may be either.
    return bool(words) and ROLES.get(words[-1]) in (Role.THING, Role.EITHER) and words[-1] not in ("chat", "account")


def name_fields_among(fields: Collection[str]) -> list[str]:
    """The field that holds a person's whole name, or else those that hold its parts."""
    by_name = {_about_the_person(field): field for field in sorted(fields, key=lambda f: (len(f), f), reverse=True)}
    for choices in _NAME_FIELDS:
        found = [next((by_name[name] for name in choice if name in by_name), None) for choice in choices]
        if all(found):
            return list(filter(None, found))
    return []


def is_contact_field(field: str) -> bool:
    return _CONTACT_FIELD.fullmatch(_about_the_person(field)) is not None


def _about_the_person(field: str) -> str:
    """`personal.first_name` as `firstname`. `pet.name` stays `petname`, and so matches nothing."""
    return "".join(word for word in tokens(field) if word not in _CONTAINERS and ROLES.get(word) is not Role.PERSON)
