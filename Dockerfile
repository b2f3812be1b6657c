FROM python:3.11-slim AS build
WORKDIR /source
RUN python -m venv /opt/memoryadmin
COPY requirements.txt ./
RUN /opt/memoryadmin/bin/pip install --no-cache-dir --requirement requirements.txt
COPY pyproject.toml README.md ./
COPY memoryadmin memoryadmin
RUN /opt/memoryadmin/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --home-dir /var/lib/memoryadmin --shell /usr/sbin/nologin memoryadmin \
    && install --directory --owner memoryadmin --group memoryadmin --mode 700 /var/lib/memoryadmin
COPY --from=build /opt/memoryadmin /opt/memoryadmin
ENV PATH=/opt/memoryadmin/bin:$PATH \
    MEMORYADMIN_HOME=/var/lib/memoryadmin \
    MEMORYADMIN_LOG_FORMAT=json
USER 10001:10001
# The keys. Losing this volume is losing them.
VOLUME /var/lib/memoryadmin
EXPOSE 8000
HEALTHCHECK --start-period=2m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["memoryadmin"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
