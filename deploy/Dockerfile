# From the top of the repository:
#   docker build -f deploy/Dockerfile -t nextreel:0.2.0 .
#   docker build -f deploy/Dockerfile -t nextreel:0.2.0-slim --build-arg VARIANT=slim .
ARG BASE=python:3.11-slim
FROM $BASE
# `full` runs every role. `slim` has no torch and no model, and runs the API and the processor.
ARG VARIANT=full
ARG TORCH_BACKEND=cpu
# Packages to add, such as gcsfs for a gs:// storage URL.
ARG EXTRA_PACKAGES=""
ARG UV_COMPILE_BYTECODE=1
ARG UV_NO_CACHE=1
ENV PATH=/opt/launcher:/opt/nextreel/bin:$PATH VIRTUAL_ENV=/opt/nextreel HF_HOME=/opt/models
WORKDIR /source

COPY pyproject.toml constraints.txt deploy/image/not-in-slim.txt ./
RUN useradd --uid 10001 --user-group --home-dir /tmp --no-create-home nextreel \
    && install --directory --owner nextreel --group nextreel /var/lib/nextreel /opt/models \
    && python3 -m venv /opt/nextreel \
    && pip install --no-cache-dir --constraint constraints.txt uv \
    && case "$VARIANT" in \
         full) options="${TORCH_BACKEND:+--torch-backend $TORCH_BACKEND}" ;; \
         slim) options="--excludes not-in-slim.txt" ;; \
         *) echo "VARIANT is full or slim, not $VARIANT" >&2; exit 1 ;; \
       esac \
    && uv pip install $options --constraints constraints.txt --requirements pyproject.toml $EXTRA_PACKAGES

COPY README.md LICENSE ./
COPY models models
COPY streams streams
COPY services services
COPY deploy/image/nextreel deploy/image/kernel-settings.sh /opt/launcher/
# The analyzer's model is baked in, so that pods start with no download. An empty value leaves it out.
ARG BAKE_ENCODER=siglip
# The kernels are compiled now, so that no pod has to. Analysing one picture fetches all that the analyzer needs.
RUN uv pip install --no-deps --build-constraints constraints.txt . \
    && cd /tmp && . /opt/launcher/kernel-settings.sh \
    && NUMBA_CACHE_DIR=/opt/kernels python -c "from nextreel.models import warm_up; warm_up()" \
    && if [ "$VARIANT" = full ] && [ -n "$BAKE_ENCODER" ]; then \
         python -c "from PIL import Image; Image.radial_gradient('L').save('first.png')" \
         && NEXTREEL_ENCODER="$BAKE_ENCODER" nextreel analyze first.png \
         && chown -R nextreel:nextreel /opt/models; \
       fi \
    && rm -rf /source /tmp/*

# With these, only /tmp and /var/lib/nextreel need to be writable.
ENV HOME=/tmp NEXTREEL_DATA_DIR=/var/lib/nextreel PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /tmp
EXPOSE 8000
ENTRYPOINT ["nextreel"]
CMD ["--help"]
