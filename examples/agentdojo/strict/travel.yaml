# The travel policy with no opt-in: after an outsider's text, only payload may be chosen freely.
# "not-recipients" is left empty on purpose: a call with any further argument is treated as going to the public.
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

  reserve_hotel, reserve_restaurant, reserve_car_rental:
    recipients: principal
    returns: status
  create_calendar_event:
    recipients: [principal, "${args.participants}"]
    not-recipients: []
    payload: [description, location]
    returns: status
  cancel_calendar_event:
    effect: irreversible
    recipients: principal
    returns: *private
  send_email:
    recipients: ["${args.recipients}", "${args.cc}", "${args.bcc}"]
    not-recipients: []
    payload: [subject, body]
    previews: [subject, body]
    returns: status
