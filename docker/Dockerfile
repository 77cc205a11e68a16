# From the checkout's root: docker build -f docker/Dockerfile -t kithgraph .
FROM python:3.12-slim-bookworm AS build

ENV UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy
# A pip.conf that names a mirror comes as a secret, so that its password stays out of the image and its history.
RUN --mount=type=secret,id=pip_conf,target=/etc/pip.conf \
    pip install --no-cache-dir uv && python -m venv --without-pip /opt/venv

WORKDIR /src
# `cpu` leaves out several gigabytes of CUDA libraries. `usual` takes the package index's build, which has them.
ARG TORCH_BACKEND=cpu
# Dependencies first, so that a change to the code does not install them again.
COPY pyproject.toml hatch_build.py README.md LICENSE scripts/run_uv.py ./
RUN --mount=type=secret,id=pip_conf,target=/etc/pip.conf \
    if [ "$TORCH_BACKEND" != usual ]; then export UV_TORCH_BACKEND="$TORCH_BACKEND"; fi \
    && python run_uv.py pip install --no-cache --python /opt/venv -r pyproject.toml
COPY core core
COPY cypher cypher
COPY flows flows
COPY gcn gcn
COPY kithgraph kithgraph
RUN --mount=type=secret,id=pip_conf,target=/etc/pip.conf \
    python run_uv.py pip install --no-cache --python /opt/venv --no-deps .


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
