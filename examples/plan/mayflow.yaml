# Each review may be read by the manager and by the person that it is about.
version: 1
principal: mia@corp.example
tools:
  list_reviews:
    returns:
      each:
        readers: [principal, "${item.email}"]
        fields:
          email: { trust: record } # from the staff directory; the other fields stay untrusted
  send_email:
    recipients: ${args.to}
    not-recipients: []
    payload: [subject, body]
    returns: status
