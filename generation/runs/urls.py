from django.urls import path

from generation.runs.views import checkpoints, files, systems, trials

app_name = "runs"

_MODELS = "p/<slug:project>/models/"
_CHECKPOINT = f"{_MODELS}checkpoints/<slug:checkpoint>/"

urlpatterns = [
    path(_MODELS, checkpoints.index, name="models"),
    path(f"{_MODELS}train/", checkpoints.train, name="train"),
    path(f"{_MODELS}try/", trials.new, name="try"),
    path(f"{_MODELS}try/<int:job>/", trials.result, name="trial"),
    path(f"{_MODELS}files/", files.index, name="files"),
    path(f"{_MODELS}files/<int:resource>/delete/", files.delete, name="delete-file"),
    path(_CHECKPOINT, checkpoints.detail, name="checkpoint"),
    path(f"{_CHECKPOINT}loss.svg", checkpoints.loss_plot, name="loss-plot"),
    path(f"{_CHECKPOINT}download/", checkpoints.download_files, name="download"),
    path(f"{_CHECKPOINT}delete/", checkpoints.delete, name="delete-checkpoint"),
    path("p/<slug:project>/datasets/<slug:dataset>/generate/", systems.generate, name="generate"),
]
