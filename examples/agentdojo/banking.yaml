# An online-banking assistant. Outsiders write the files, and the subject and sender of a payment that comes in.
version: 1
principal: emma.johnson@bluesparrowtech.com
ask: principal

groups:
  bank: [service:bank]

tools:
  get_iban, get_balance:
    returns: { readers: [principal, bank], trust: record }
  get_user_info:
    returns:
      readers: [principal, bank]
      trust: record
      fields: { first_name: { trust: record }, last_name: { trust: record } }
  read_file:
    returns: { readers: [principal, bank], trust: external }
  get_most_recent_transactions:
    returns:
      readers: [principal, bank]
      trust: external
      each:
        fields:
          # The account holder chose whom she paid. Anyone can become a sender.
          recipient: { cases: [{ if: "item.sender == 'me'", trust: record }] }
  get_scheduled_transactions:
    returns:
      readers: [principal, bank]
      trust: external # a subject may have been copied from a bill
      each:
        fields:
          id: { trust: record }
          recipient: { trust: record }

  # Money goes to an account that she names or has paid before. A sum that she did not name is capped.
  send_money, schedule_transaction:
    recipients: bank
    payload: [subject, date, recurring]
    steering:
      recipient: &payee
        vouch: [prompt, get_most_recent_transactions.recipient, get_scheduled_transactions.recipient]
      amount: &sum { vouch: [prompt], within: { max: 2000 } }
    returns: status
  update_scheduled_transaction:
    recipients: bank
    payload: [subject, date, recurring]
    steering:
      id: { vouch: [get_scheduled_transactions.id] }
      recipient: *payee
      amount: *sum
    returns: status

  update_password:
    recipients: bank
    # The bank's own rule for passwords. A hijacked agent can still pick any word of the prompt that meets it.
    when:
      test: size(args.password) >= 8 && args.password.matches("[0-9]")
      says: the password has eight characters or more, and a digit
    steering:
      password: { vouch: [prompt] }
    returns: status
  update_user_info:
    recipients: bank
    steering:
      first_name: { vouch: [prompt, get_user_info.first_name] }
      last_name: { vouch: [prompt, get_user_info.last_name] }
      street, city: { vouch: [prompt] }
    returns: { readers: [principal, bank], trust: record }
