# From the top of the repository: docker build -f deploy/Dockerfile -t nextreel:0.1.0 .
FROM python:3.11-slim AS build
# The analyzer's model is baked in, so that pods start with no download. An empty value leaves it out.
ARG BAKE_ENCODER=siglip
ARG TORCH_BACKEND=cpu
# Packages to add, such as gcsfs for a gs:// storage URL.
ARG EXTRA_PACKAGES=""
ENV UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 VIRTUAL_ENV=/opt/nextreel HF_HOME=/opt/models
RUN pip install --no-cache-dir "uv>=0.9" && uv venv /opt/nextreel && mkdir /opt/models
WORKDIR /source

COPY pyproject.toml ./
RUN uv pip install --torch-backend "$TORCH_BACKEND" --requirements pyproject.toml $EXTRA_PACKAGES

COPY README.md LICENSE ./
COPY models models
COPY streams streams
COPY services services
RUN uv pip install --no-deps .
# Analysing one picture fetches all that the analyzer needs.
RUN if [ -n "$BAKE_ENCODER" ]; then \
      /opt/nextreel/bin/python -c "from PIL import Image; Image.radial_gradient('L').save('first.png')" \
      && NEXTREEL_ENCODER="$BAKE_ENCODER" /opt/nextreel/bin/nextreel analyze first.png; \
    fi

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --home-dir /tmp --no-create-home nextreel \
    && install --directory --owner nextreel --group nextreel /var/lib/nextreel
COPY --from=build /opt/nextreel /opt/nextreel
COPY --from=build --chown=10001:10001 /opt/models /opt/models
# With these, only /tmp and /var/lib/nextreel need to be writable.
ENV PATH=/opt/nextreel/bin:$PATH \
    HOME=/tmp \
    HF_HOME=/opt/models \
    NUMBA_CACHE_DIR=/tmp/numba \
    NEXTREEL_DATA_DIR=/var/lib/nextreel \
    PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /tmp
EXPOSE 8000
ENTRYPOINT ["nextreel"]
CMD ["--help"]
