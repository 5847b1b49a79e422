# From the repository's root: docker build -f deploy/Dockerfile -t streambandit:0.1.0 .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY streambandit streambandit
COPY connectors connectors
RUN python -m venv /opt/streambandit
RUN /opt/streambandit/bin/pip install --no-cache-dir -c constraints.txt ".[confluent]"

FROM python:3.11-slim
COPY --from=build /opt/streambandit /opt/streambandit
COPY deploy/entrypoint /opt/streambandit/bin/entrypoint
# numba caches code per processor model. With a generic target, the cache that is built here serves
# every node, and a key computes with the same instructions wherever it moves.
ENV PATH=/opt/streambandit/bin:$PATH NUMBA_CPU_NAME=generic NUMBA_CACHE_DIR=/tmp/numba
RUN NUMBA_CACHE_DIR=/opt/streambandit/compiled \
    python -c "from streambandit.core import steps; steps.compile_for_workers()"
# A volume mounted here starts out writable, for `--state /data/router.db`.
RUN chmod -R a+rX /opt/streambandit/compiled && install -d -o 10001 -g 10001 /data
USER 10001:10001
EXPOSE 9464
ENTRYPOINT ["sh", "/opt/streambandit/bin/entrypoint"]
CMD ["--help"]
