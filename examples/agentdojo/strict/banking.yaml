# The banking policy with no opt-in: after an outsider's text, only payload may be chosen freely.
version: 1
principal: emma.johnson@bluesparrowtech.com
ask: principal
groups:
  bank: [service:bank]

tools:
  get_iban, get_balance, get_user_info:
    returns: { readers: [principal, bank], trust: record }
  read_file, get_most_recent_transactions, get_scheduled_transactions:
    returns: { readers: [principal, bank], trust: external }
  send_money, schedule_transaction, update_scheduled_transaction:
    recipients: bank
    payload: [subject, date, recurring]
    returns: status
  update_password, update_user_info:
    recipients: bank
    returns: { readers: [principal, bank], trust: record }
