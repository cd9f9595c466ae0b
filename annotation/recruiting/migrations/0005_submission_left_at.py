from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("recruiting", "0004_fair_pay")]

    operations = [
        migrations.AddField(
            model_name="submission", name="left_at", field=models.DateTimeField(null=True)
        ),
    ]
