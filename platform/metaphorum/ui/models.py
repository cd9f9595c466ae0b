from django.db import models
from django.utils import timezone


class Receipt(models.Model):
    """A form that was sent, or values that a page shows once. See `ui.receipts`."""

    key = models.CharField(max_length=64, unique=True)
    # The drawing of the page that the form stood on.
    page = models.CharField(max_length=64, db_index=True)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    sealed = models.TextField(default="")
