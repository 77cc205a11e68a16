# From the checkout's root: docker build -f docker/Dockerfile -t kithgraph .
FROM python:3.12-slim-bookworm AS build

# `cpu` leaves out several gigabytes of CUDA libraries. For a GPU, name a backend such as `cu128`.
ARG TORCH_BACKEND=cpu
ENV UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy UV_TORCH_BACKEND=${TORCH_BACKEND} VIRTUAL_ENV=/opt/venv
RUN pip install --no-cache-dir uv && python -m venv --without-pip /opt/venv

WORKDIR /src
# Dependencies first, so that a change to the code does not install them again.
COPY pyproject.toml hatch_build.py README.md LICENSE ./
RUN uv pip install --no-cache -r pyproject.toml
COPY core core
COPY cypher cypher
COPY flows flows
COPY gcn gcn
COPY kithgraph kithgraph
RUN uv pip install --no-cache --no-deps .


FROM python:3.12-slim-bookworm

RUN useradd --uid 10001 --create-home kithgraph \
    && install -d -o kithgraph -g kithgraph -m 700 /data /project
COPY --from=build /opt/venv /opt/venv
COPY docker/healthcheck.py /opt/healthcheck.py

ENV PATH=/opt/venv/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    KITHGRAPH_HOME=/data/kithgraph \
    PREFECT_HOME=/data/prefect \
    DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false

USER 10001
WORKDIR /project
VOLUME /data
ENTRYPOINT ["kithgraph"]
CMD ["serve"]
