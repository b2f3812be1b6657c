import os
from importlib import import_module

from django.conf import settings
from django.core.wsgi import get_wsgi_application

os.environ["DJANGO_SETTINGS_MODULE"] = "memoryadmin.settings"
application = get_wsgi_application()
# Once, before gunicorn forks, instead of in each worker's first request.
import_module(settings.ROOT_URLCONF)
