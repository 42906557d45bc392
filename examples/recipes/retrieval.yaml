# Retrieval. Each document's own access list names its readers, and one that Mia may not read is withheld.
version: 1
principal: mia@corp.example
groups:
  staff: ["*@corp.example"]
  legal: [leo@corp.example]
tools:
  search_documents:
    returns:
      each: { owner: staff, acl: "${item.acl}", trust: untrusted }
  post_notice:
    recipients: staff
    payload: [text]
    returns: status
