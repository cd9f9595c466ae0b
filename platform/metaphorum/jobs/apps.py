from django.apps import AppConfig


class JobsConfig(AppConfig):
    name = "metaphorum.jobs"
