FROM python:3.11-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1
WORKDIR /build
COPY requirements/runtime.txt requirements/
RUN python -m venv /opt/evenhand
RUN /opt/evenhand/bin/pip install --requirement requirements/runtime.txt
COPY pyproject.toml README.md ./
COPY fairness fairness
COPY service service
RUN /opt/evenhand/bin/pip wheel --no-deps --wheel-dir dist .
RUN /opt/evenhand/bin/pip install --no-deps dist/*.whl

FROM python:3.11-slim-bookworm
# LightGBM links against the system's OpenMP.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home evenhand \
    && install --directory --owner evenhand --mode 700 /var/lib/evenhand
COPY --from=build /opt/evenhand /opt/evenhand
ENV PATH=/opt/evenhand/bin:$PATH \
    EVENHAND_HOST=0.0.0.0 \
    EVENHAND_PORT=8000 \
    EVENHAND_DATA_DIR=/var/lib/evenhand
USER 10001
VOLUME /var/lib/evenhand
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection(os.environ['EVENHAND_HOST'] or '127.0.0.1', int(os.environ['EVENHAND_PORT']), timeout=8); c.request('GET', '/health/ready'); sys.exit(c.getresponse().status != 200)"]
CMD ["evenhand", "serve"]
