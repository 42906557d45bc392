version: 1
groups:
  tenant:acme: ["*@acme.example"]
  tenant:globex: ["*@globex.example"]
tools:
  read_invoice:
    returns: { readers: "tenant:${args.tenant}", trust: record }
