"""What the guard lets an agent write."""

from memoryadmin.rules.sections import Section


class GuardSection(Section):
    pass
