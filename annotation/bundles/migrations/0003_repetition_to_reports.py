from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("bundles", "0002_stored_bundle_comments")]

    operations = [
        migrations.SeparateDatabaseAndState(
            database_operations=[migrations.AlterModelTable("repetition", "reports_repetition")],
            state_operations=[migrations.DeleteModel("Repetition")],
        )
    ]
