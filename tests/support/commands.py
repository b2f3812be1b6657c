"""Commands in this process, which saves the second that each would take to start."""

from io import StringIO

from django.core.management import call_command

from memoryadmin.errors import MemoryAdminError


def run(*arguments, code=0):
    """What it printed."""
    output, status = StringIO(), 0
    try:
        call_command(arguments[0].replace("-", "_"), *map(str, arguments[1:]), stdout=output, stderr=StringIO())
    except MemoryAdminError as error:
        status = error.exit_code
        output.write(str(error))
    except SystemExit as error:
        status = error.code
    assert status == code, output.getvalue()
    return output.getvalue()
