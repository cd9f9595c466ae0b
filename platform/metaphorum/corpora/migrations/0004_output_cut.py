from typing import Any

from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


class AddColumn(migrations.AddField):
    """Django copies a SQLite table to add a NOT NULL column; a constant default needs no copy."""

    def database_forwards(
        self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any
    ) -> None:
        model = to_state.apps.get_model(app_label, self.model_name)
        BaseDatabaseSchemaEditor.add_field(schema_editor, model, model._meta.get_field(self.name))


class Migration(migrations.Migration):
    dependencies = [("corpora", "0003_upload")]

    operations = [
        AddColumn(
            model_name="output",
            name="cut",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
