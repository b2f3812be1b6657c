"""Gunicorn's settings under `serve`. Its access log is off, because URLs hold people's ids."""

from memoryadmin import logs, processes

wsgi_app = "memoryadmin.web.wsgi:application"
preload_app = True
worker_class = "memoryadmin.web.gunicorn_worker.Worker"
workers = 2
threads = 4
graceful_timeout = 3
limit_request_line = 8190
control_socket_disable = True
logconfig_dict = logs.configuration(
    {
        "gunicorn.error": {"level": "ERROR", "propagate": True, "handlers": []},
        "gunicorn.access": {"level": "ERROR", "propagate": False, "handlers": []},
    }
)


def when_ready(server: object) -> None:
    processes.stop_with_supervisor()
