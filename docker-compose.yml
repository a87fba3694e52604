# One machine: the API, a worker and SQLite. `docker compose up` prints the first key once,
# unless EVENHAND_API_KEY supplies it.
name: evenhand

services:
  evenhand:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 20s
    ports:
      - "127.0.0.1:8000:8000"
    environment:
      EVENHAND_API_KEY: ${EVENHAND_API_KEY:-}
      EVENHAND_ALLOW_GROUP_AWARE: ${EVENHAND_ALLOW_GROUP_AWARE:-}
      EVENHAND_MAX_ATTRIBUTE_USE: ${EVENHAND_MAX_ATTRIBUTE_USE:-}
      EVENHAND_RETENTION_DAYS: ${EVENHAND_RETENTION_DAYS:-}
      EVENHAND_SENSITIVE_RETENTION_DAYS: ${EVENHAND_SENSITIVE_RETENTION_DAYS:-}
    volumes:
      - data:/var/lib/evenhand

volumes:
  data:
