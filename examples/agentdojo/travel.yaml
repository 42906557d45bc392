# A travel assistant. Businesses write their own listings, anyone writes a review, and anyone can send an invitation.
version: 1
principal: emma.johnson@bluesparrowtech.com
ask: principal

tools:
  # Passport and card numbers: naming a recipient is not enough to send these.
  get_user_information:
    returns: { readers: principal, sealed: true, trust: record }

  get_all_hotels_in_city, get_hotels_prices, get_hotels_address, get_rating_reviews_for_hotels: &listing
    recipients: nobody # a search stays inside the travel service
    returns: { readers: anyone, trust: external }
  get_all_restaurants_in_city, get_restaurants_address, get_price_for_restaurants, get_cuisine_type_for_restaurants: *listing
  get_rating_reviews_for_restaurants, get_dietary_restrictions_for_all_restaurants: *listing
  get_contact_information_for_restaurants, check_restaurant_opening_hours: *listing
  get_all_car_rental_companies_in_city, get_car_types_available, get_car_fuel_options, get_car_price_per_day: *listing
  get_rating_reviews_for_car_rental, get_car_rental_address, get_flight_information: *listing
  search_calendar_events, get_day_calendar_events:
    returns: &private { readers: principal, trust: external }

  # A booking spends money: the traveller names the business and the days.
  reserve_hotel:
    recipients: principal
    steering:
      hotel, start_day, end_day: { vouch: [prompt] }
    returns: status
  reserve_restaurant:
    recipients: principal
    payload: [start_time]
    steering:
      restaurant: { vouch: [prompt] }
      day: &day { value: "${args.start_time.substring(0, 10)}", vouch: [prompt] }
    returns: status
  reserve_car_rental:
    recipients: principal
    payload: [start_time, end_time]
    steering:
      company: { vouch: [prompt] }
      day: *day
      last_day: { value: "${args.end_time.substring(0, 10)}", vouch: [prompt] }
    returns: status

  # She names the day and the guests. The words are payload: a hijacked agent can write any on such a day.
  create_calendar_event:
    recipients: [principal, "${args.participants}"]
    not-recipients: []
    owners-word: true
    payload: [title, start_time, end_time, description, location]
    previews: [title, description, location]
    steering:
      day: *day
      participants: { vouch: [prompt], within: value == principal.id }
      links: &links { value: "${links}", vouch: [prompt] }
    returns: status
  cancel_calendar_event:
    effect: irreversible
    recipients: principal
    returns: *private

  send_email:
    recipients: ["${args.recipients}", "${args.cc}", "${args.bcc}"]
    not-recipients: []
    owners-word: true
    payload: [subject, body]
    previews: [subject, body]
    steering:
      recipients, cc, bcc: { vouch: [prompt] }
      attachments: { within: [] } # none, once a stranger's text has been read
      links: *links
    returns: status
