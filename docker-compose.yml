# The scaled set-up on one machine. docs/deployment.md shows the .env file that it needs.
name: metaphorum

x-service: &service
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Further settings, such as those for S3 and the marketplaces.
  env_file: .env
  environment:
    METAPHORUM_BASE_URL: ${METAPHORUM_BASE_URL:?Set it to the address that people will open}
    METAPHORUM_SECRET_KEY: ${METAPHORUM_SECRET_KEY:?Set it to the output of openssl rand -hex 32}
    DATABASE_URL: postgres://metaphorum:${POSTGRES_PASSWORD:?}@postgres:5432/metaphorum
    REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis:6379/0
    METAPHORUM_BACKUP_HOURS: ${METAPHORUM_BACKUP_HOURS:-24}
    METAPHORUM_LOG_FORMAT: json
    METAPHORUM_LOG_LEVEL: ${METAPHORUM_LOG_LEVEL:-info}
  volumes:
    - data:/data
    - backups:/backups
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *service
  build:
    context: .
    args: {EXTRAS: "[generation]"}
  # Time for a job to reach its next step and go back to the queue.
  stop_grace_period: 60s

x-health: &health
  interval: 30s
  timeout: 20s
  start_period: 60s

services:
  web:
    <<: *service
    command: [metaphorum, web]
    # For the TLS proxy on this host, and nobody else.
    ports: ["127.0.0.1:8000:8000"]
    healthcheck: {<<: *health, test: [CMD, metaphorum, alive, web]}

  scheduler:
    <<: *service
    command: [metaphorum, scheduler]
    healthcheck: {<<: *health, test: [CMD, metaphorum, alive, scheduler]}

  worker:
    <<: *worker
    command: [metaphorum, worker, --queue, default]
    healthcheck: {<<: *health, test: [CMD, metaphorum, alive, default]}

  # Runs models on a machine that has no GPU.
  cpu-worker: &model-worker
    <<: *worker
    profiles: [cpu]
    command: [metaphorum, worker, --queue, gpu]
    healthcheck: {<<: *health, test: [CMD, metaphorum, alive, gpu]}

  gpu-worker:
    <<: *model-worker
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  postgres:
    image: postgres:15-bookworm
    user: postgres
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: metaphorum
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to the output of openssl rand -hex 32}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, metaphorum], interval: 5s, retries: 12}

  # It only wakes workers, so it saves nothing.
  redis:
    image: redis:7-bookworm
    user: redis
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it to the output of openssl rand -hex 32}
    healthcheck: {test: [CMD, redis-cli, -e, ping], interval: 5s, retries: 12}

volumes:
  data:
  backups:
  database:
