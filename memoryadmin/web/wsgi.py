import gc
import os
from contextlib import suppress
from importlib import import_module

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connections

from memoryadmin.errors import Unreachable

os.environ["DJANGO_SETTINGS_MODULE"] = "memoryadmin.settings"
application = get_wsgi_application()
settings.REST_RATIO = 0  # what a page does itself is small, and somebody is waiting for it
# Once, before gunicorn forks, instead of in each worker's first request.
import_module(settings.ROOT_URLCONF)
# A database that is away may come back, and pages say so meanwhile. Wrong keys or a wrong search path must not serve.
with suppress(Unreachable):
    import_module("memoryadmin.services.install").require_ready()
connections.close_all()
# Or now and then a page would wait while the garbage collector goes through all of this.
gc.freeze()
