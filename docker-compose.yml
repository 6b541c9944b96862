# docker compose up
#
#   API and its docs   http://localhost:8000
#   Neo4j Browser      http://localhost:7474
#   Their secrets      docker compose run --rm secrets setle secrets
name: setle

x-setle: &setle
  build:
    context: .
    dockerfile: services/docker/Dockerfile
  user: "7474:7474"
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-checks: &checks
  interval: 5s
  timeout: 10s
  retries: 5
  start_period: 2m

x-agent: &agent
  <<: *setle
  environment:
    SETLE_MEMORY: http://api:8000
    SETLE_API_KEY_FILE: /secrets/api/key
    OMP_NUM_THREADS: "1"
  volumes:
    - api-secret:/secrets/api:ro
    # For the checkpoint. A volume without a name is each copy's own, and outlives a restart or a new setting.
    - /home/setle
  depends_on:
    api: {condition: service_healthy}
  restart: on-failure

services:
  secrets:
    <<: *setle
    command: [setle, secrets, --create]
    environment:
      SETLE_SECRETS: /secrets
    volumes:
      - api-secret:/secrets/api
      - worker-secret:/secrets/worker
      - neo4j-secret:/secrets/neo4j
    network_mode: none

  neo4j:
    image: neo4j:5.26.30-community
    user: "7474:7474"
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      NEO4J_AUTH_FILE: /secrets/neo4j/auth
      NEO4J_server_memory_heap_max__size: ${SETLE_NEO4J_HEAP:-1g}
      NEO4J_server_memory_pagecache_size: ${SETLE_NEO4J_PAGE_CACHE:-512m}
      NEO4J_db_tx__log_rotation_retention__policy: 256M size
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
    volumes:
      - neo4j-data:/data
      - neo4j-logs:/logs
      - neo4j-secret:/secrets/neo4j:ro
    ports:
      - 127.0.0.1:${SETLE_BROWSER_PORT:-7474}:7474
      - 127.0.0.1:${SETLE_BOLT_PORT:-7687}:7687
    healthcheck:
      <<: *checks
      # Neo4j opens its HTTP port last, after the database and Bolt.
      test: [CMD, wget, --quiet, --output-document=/dev/null, "http://127.0.0.1:7474"]
    depends_on:
      secrets: {condition: service_completed_successfully}
    stop_grace_period: 1m
    restart: unless-stopped

  worker:
    <<: *setle
    command: [setle, worker, --host, 0.0.0.0, --port, "8001"]
    environment:
      SETLE_WORKER_KEY_FILE: /secrets/worker/key
    volumes:
      - worker-secret:/secrets/worker:ro
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8001/readyz')"]
    depends_on:
      secrets: {condition: service_completed_successfully}
    restart: unless-stopped

  api:
    <<: *setle
    command: [setle, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      SETLE_MEMORY: neo4j://neo4j:7687
      SETLE_WORKER: http://worker:8001
      SETLE_API_KEY_FILE: /secrets/api/key
      SETLE_WORKER_KEY_FILE: /secrets/worker/key
      SETLE_NEO4J_PASSWORD_FILE: /secrets/neo4j/password
    volumes:
      - api-secret:/secrets/api:ro
      - worker-secret:/secrets/worker:ro
      - neo4j-secret:/secrets/neo4j:ro
    ports:
      - 127.0.0.1:${SETLE_API_PORT:-8000}:8000
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
    depends_on:
      neo4j: {condition: service_healthy}
      worker: {condition: service_healthy}
    stop_grace_period: 35s
    restart: unless-stopped

  # Without --seed each copy draws its own, so `--scale agent=4` gives four different runs.
  agent:
    <<: *agent
    command:
      - setle
      - run
      - ${SETLE_MINIGRID_ENV:-MiniGrid-DoorKey-5x5-v0}
      - --agent=${SETLE_AGENT:-setle}
      - --steps=${SETLE_STEPS:-20000}
      - --checkpoint=${SETLE_AGENT:-setle}-${SETLE_MINIGRID_ENV:-MiniGrid-DoorKey-5x5-v0}.safetensors

  create-agent:
    <<: *agent
    command:
      - setle
      - run
      - ${SETLE_CREATE_ENV:-CreateLevelPush-v0}
      - --namespace=create
      - --agent=${SETLE_AGENT:-setle}
      - --steps=${SETLE_STEPS:-20000}
      - --checkpoint=${SETLE_AGENT:-setle}-${SETLE_CREATE_ENV:-CreateLevelPush-v0}.safetensors

volumes:
  neo4j-data:
  neo4j-logs:
  api-secret:
  worker-secret:
  neo4j-secret:
