FROM python:3.12-slim

# torch comes first, from the index that has the wanted build: the CPU one is several gigabytes smaller.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
COPY constraints.txt /source/
RUN pip install --no-deps --index-url "$TORCH_INDEX" --constraint /source/constraints.txt torch

COPY pyproject.toml README.md /source/
COPY app /source/app
COPY worker /source/worker
COPY templates /source/templates
COPY static /source/static
COPY migrations /source/migrations
RUN pip install --constraint /source/constraints.txt /source \
    && useradd --create-home --uid 1000 rankwell \
    && install -d -o rankwell -m 700 /data

USER rankwell
ENV RANKWELL_HOME=/data HF_HOME=/data/huggingface PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
CMD ["rankwell", "serve", "--host", "0.0.0.0"]
