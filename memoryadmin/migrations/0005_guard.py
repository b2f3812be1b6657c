from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("memoryadmin", "0004_review_guards")]

    operations = []
