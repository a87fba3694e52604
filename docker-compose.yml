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
      # Each is passed on if it is set where Compose runs.
      EVENHAND_API_KEY:
      EVENHAND_OIDC_ISSUER:
      EVENHAND_OIDC_CLIENT_ID:
      EVENHAND_OIDC_CLIENT_SECRET:
      EVENHAND_OIDC_ROLES:
      EVENHAND_ALLOW_GROUP_AWARE:
      EVENHAND_MAX_ATTRIBUTE_USE:
      EVENHAND_REQUIRE_APPROVAL:
      EVENHAND_RETENTION_DAYS:
      EVENHAND_SENSITIVE_RETENTION_DAYS:
      EVENHAND_WEBHOOK_URL:
      EVENHAND_WEBHOOK_SECRET:
      EVENHAND_MAX_UPLOAD_BYTES:
      EVENHAND_MAX_UNPACKED_BYTES:
      EVENHAND_MAX_UNPACKED_RATIO:
      EVENHAND_MAX_MODEL_BYTES:
      EVENHAND_MAX_COLUMNS:
      EVENHAND_MAX_CELL_BYTES:
      EVENHAND_MAX_HEADER_BYTES:
      EVENHAND_MAX_SHEET_CELLS:
      EVENHAND_MAX_JSON_BYTES:
      EVENHAND_MAX_RECORDS:
      EVENHAND_MAX_GROUPS:
      EVENHAND_MAX_AUDIT_CELLS:
      EVENHAND_MAX_CATEGORIES:
      EVENHAND_MAX_QUEUED_JOBS:
      EVENHAND_MAX_JOB_SECONDS:
    volumes:
      - data:/var/lib/evenhand

volumes:
  data:
