# Neo4j, a Prefect server and `kithgraph serve`. docs/docker.md has the steps.
name: kithgraph

x-product: &product
  build:
    context: ..
    dockerfile: docker/Dockerfile
    args: {TORCH_BACKEND: "${KITHGRAPH_TORCH_BACKEND:-cpu}"}
    secrets: [pip_conf]
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  neo4j:
    image: neo4j:5.26-community
    user: "7474:7474"
    restart: unless-stopped
    stop_grace_period: 2m
    environment:
      NEO4J_AUTH: neo4j/${KITHGRAPH_NEO4J_PASSWORD:?set it in docker/.env, as docs/docker.md shows}
      NEO4J_server_bolt_advertised__address: 127.0.0.1:${KITHGRAPH_BOLT_PORT:-7687}
      NEO4J_server_http_advertised__address: 127.0.0.1:${KITHGRAPH_BROWSER_PORT:-7474}
      NEO4J_server_memory_heap_max__size: ${KITHGRAPH_STACK_HEAP:-2g}
      NEO4J_server_memory_pagecache_size: ${KITHGRAPH_STACK_PAGE_CACHE:-1g}
      NEO4J_db_tx__log_rotation_retention__policy: keep_none
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_server_bolt_telemetry_enabled: "false"
      NEO4J_dbms_security_http__static__content__security__policy__header: >-
        default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; base-uri 'none';
        object-src 'none'; frame-ancestors 'none'; connect-src 'self' ws://127.0.0.1:${KITHGRAPH_BOLT_PORT:-7687}
    ports:
      - 127.0.0.1:${KITHGRAPH_BOLT_PORT:-7687}:7687
      - 127.0.0.1:${KITHGRAPH_BROWSER_PORT:-7474}:7474
    volumes:
      - neo4j:/data
    healthcheck:
      test: ["CMD-SHELL", "NEO4J_USERNAME=neo4j NEO4J_PASSWORD=\"$${NEO4J_AUTH#*/}\" cypher-shell 'RETURN 1'"]
      interval: 30s
      timeout: 20s
      start_period: 2m

  # From the product's image, so that the server and its clients are always the same version of Prefect.
  prefect:
    <<: *product
    entrypoint: ["prefect"]
    command: ["server", "start", "--host", "0.0.0.0", "--port", "4200"]
    environment:
      PREFECT_SERVER_API_AUTH_STRING: &auth admin:${KITHGRAPH_PREFECT_PASSWORD:?set it in docker/.env, as docs/docker.md shows}
      PREFECT_API_AUTH_STRING: *auth
      PREFECT_UI_URL: &ui http://127.0.0.1:${KITHGRAPH_PREFECT_PORT:-4200}
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: *ui
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /data/prefect/ui
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE: prefect.server.concurrency.lease_storage.filesystem
      PREFECT_SERVER_ANALYTICS_ENABLED: "false"
      DO_NOT_TRACK: "1"
    ports:
      - 127.0.0.1:${KITHGRAPH_PREFECT_PORT:-4200}:4200
    volumes:
      - prefect:/data
    healthcheck:
      test: ["CMD", "python", "-c", "import httpx; httpx.get('http://127.0.0.1:4200/api/ready', trust_env=False).raise_for_status()"]
      interval: 30s
      timeout: 20s
      start_period: 2m

  kithgraph:
    <<: *product
    command: ["serve"]
    depends_on:
      neo4j: {condition: service_healthy}
      prefect: {condition: service_healthy}
    environment:
      NEO4J_URI: bolt://neo4j:7687
      NEO4J_USERNAME: neo4j
      NEO4J_PASSWORD: ${KITHGRAPH_NEO4J_PASSWORD:?set it in docker/.env, as docs/docker.md shows}
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: *auth
      PREFECT_UI_URL: *ui
      DO_NOT_TRACK: "1"
    volumes:
      - kithgraph:/data
      - type: bind
        source: ${KITHGRAPH_CONFIG_FILE:-../kithgraph.toml}
        target: /project/kithgraph.toml
        read_only: true
        bind: {create_host_path: false}
    healthcheck:
      test: ["CMD", "python", "/opt/healthcheck.py"]
      interval: 30s
      timeout: 20s
      start_period: 1m

secrets:
  pip_conf:
    file: ${PIP_CONFIG_FILE:-/dev/null}

volumes:
  neo4j:
  prefect:
  kithgraph:
