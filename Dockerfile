FROM python:3.11-slim-bookworm AS build
# "[generation]" adds PyTorch with CUDA, several gigabytes that only workers need.
ARG EXTRAS=""
RUN python -m venv /opt/metaphorum
COPY . /source
RUN /opt/metaphorum/bin/pip install --no-cache-dir -c /source/requirements.txt "/source${EXTRAS}"

FROM python:3.11-slim-bookworm
# WordNet is for METEOR and MetaNet pairs, and the font for Chinese in PDF plots.
RUN apt-get update \
    && apt-get install -y --no-install-recommends fonts-noto-cjk wordnet-base \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 10001 metaphorum \
    && install -d -o metaphorum -g metaphorum -m 700 /data /backups
COPY --from=build /opt/metaphorum /opt/metaphorum
ENV PATH=/opt/metaphorum/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    METAPHORUM_HOME=/data \
    METAPHORUM_BACKUP_DIR=/backups \
    METAPHORUM_HOST=0.0.0.0 \
    HF_HOME=/data/cache/huggingface
USER 10001
WORKDIR /data
VOLUME ["/data", "/backups"]
EXPOSE 8000
CMD ["metaphorum", "serve"]
