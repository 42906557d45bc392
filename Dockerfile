# The service. Build it with: npm pack && docker build -t mayflow .
FROM node:24-slim
USER node
WORKDIR /home/node
COPY --chown=node mayflow-*.tgz ./
RUN npm install --no-audit --no-fund --prefix . ./mayflow-*.tgz pg@8 && rm mayflow-*.tgz && mkdir -m 700 state
ENV MAYFLOW_STATE=state
VOLUME /home/node/state
EXPOSE 7436
HEALTHCHECK CMD node -e "fetch('http://127.0.0.1:7436/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))"
ENTRYPOINT ["node", "node_modules/mayflow/dist/cli.js"]
CMD ["serve", "--policy", "config/mayflow.yaml", "--host", "0.0.0.0"]
