# A web server and a worker for your agents' database, behind a TLS proxy on this host. See docs/deployment.md.
name: memoryadmin

x-memoryadmin: &memoryadmin
  build: .
  restart: unless-stopped
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  volumes: ["state:/var/lib/memoryadmin"]
  secrets: [database_url]
  environment:
    MEMORYADMIN_DATABASE_URL_FILE: /run/secrets/database_url
    MEMORYADMIN_ALLOWED_HOSTS: ${MEMORYADMIN_ALLOWED_HOSTS:?set it to the name at which the dashboard is reached}
    # A proxy on the host arrives from the gateway of the network below. Set it to nothing for plain HTTP.
    MEMORYADMIN_PROXIES: ${MEMORYADMIN_PROXIES-172.30.80.1}
    MEMORYADMIN_LEDGER_FILE: /var/lib/memoryadmin/ledger.json
    MEMORYADMIN_EMBEDDINGS: ${MEMORYADMIN_EMBEDDINGS:-}
    MEMORYADMIN_METRICS_TOKEN: ${MEMORYADMIN_METRICS_TOKEN:-}
    MEMORYADMIN_REST_RATIO: ${MEMORYADMIN_REST_RATIO:-}

services:
  web:
    <<: *memoryadmin
    command: [serve, --host, 0.0.0.0, --port, "8000", --no-worker, --web-processes, "2"]
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *memoryadmin
    command: [worker]
    # The web server migrates and makes the keys.
    depends_on:
      web: { condition: service_healthy }
    healthcheck: { disable: true }

networks:
  default:
    ipam:
      config: [{ subnet: 172.30.80.0/24, gateway: 172.30.80.1 }]

volumes:
  state:

secrets:
  database_url:
    file: secrets/database_url
