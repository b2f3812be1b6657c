from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("memoryadmin", "0006_tokens")]

    operations = []
