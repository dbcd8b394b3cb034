- insert:
    - id: dsh-mcp
      name: dsh-mcp
