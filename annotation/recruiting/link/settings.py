from typing import Annotated

from django.utils.translation import gettext_noop as _
from pydantic import Field, StringConstraints

from annotation.recruiting.campaign_settings import CampaignSettings


class LinkSettings(CampaignSettings):
    worker_parameter: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_.-]{1,40}$")] = Field(
        "worker",
        title=_("The parameter for a worker's ID"),
        description=_("A panel adds it to the link, as in ?worker=123."),
    )
    require_worker_id: bool = Field(
        False, title=_("Ask for an ID, such as a student number, if the link has none")
    )
    panel: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{0,40}$")] = Field(
        "",
        title=_("The panel's name"),
        description=_("The same ID under the same name is the same person."),
    )
    completion_url: Annotated[
        str, StringConstraints(pattern=r"^(https://[!-~]+)?$", max_length=2000)
    ] = Field(
        "",
        title=_("Where to send people at the end"),
        description=_("Optional. An https:// address, in which {code} is filled in."),
    )
