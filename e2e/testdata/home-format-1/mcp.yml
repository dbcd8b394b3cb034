# >>> dsh-project-mcp-manager:mcp:begin
- insert:
    - id: panel-mcp-mine
      name: "@deepseek-ai/dsh-mcp-client"
      config:
        serverName: mine
        toolCallTimeoutMs: 60000
        failOnStartupError: false
        reconnect:
          enabled: true
          initialDelayMs: 500
          maxDelayMs: 30000
          maxAttempts: 10
        transport: stdio
        command: mcpbench
        args:
          - server
          - -seed
          - "2"
        env:
          API_TOKEN: ${MINE_API_TOKEN}
        cwd: ""
# <<< dsh-project-mcp-manager:mcp:end
