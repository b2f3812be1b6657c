from django.db import models


class Configuration(models.Model):
    """The newest row is in force. Its id tells the catalog which rules an entry was made under."""

    toml = models.TextField()
    saved_by = models.TextField()
    saved_at = models.DateTimeField(auto_now_add=True)
