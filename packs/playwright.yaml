description: A browser, through @playwright/mcp.

cleared: all

with:
  # The browser is signed in nowhere (--isolated, with no stored state). Its pages are then public, and clicks are free.
  anonymous: false
  # It can reach only sites that may see all that it shows, such as your own application under test.
  confined: false
  # Allow browser_run_code_unsafe, with a question each time. That code can read and change any file, mayflow's too.
  unsafe-code: false
  internal: [] # as in the fetch pack
  public: [] # as in the filesystem pack
  shared: []

groups:
  colleagues: []

resolvers:
  address: { builtin: web-address }
  shown: { builtin: browser-page }
  files: { builtin: local-files }
  stated: { builtin: stated }

tools:
  # A call does not say which page is open, so whatever a page can observe may go to anyone.
  browser_click, browser_hover, browser_drag, browser_type, browser_fill_form, browser_select_option, browser_press_key:
    <<: &act
      recipients: anyone
      classify: shown
      returns: &page
        readers: principal
        trust: external
        cases:
          - { if: config.anonymous, readers: anyone }
          - { if: config.confined, readers: [principal, "the:confined browser"] }
      cases:
        - &confined { if: config.confined, recipients: "the:confined browser", payload: all }
        - { if: config.anonymous, payload: all }

  browser_handle_dialog, browser_navigate_back, browser_resize, browser_emulate_media, browser_mouse_wheel: *act
  browser_mouse_move_xy, browser_mouse_click_xy, browser_mouse_drag_xy, browser_mouse_down, browser_mouse_up: *act

  browser_highlight, browser_hide_highlight, browser_resume, browser_network_state_set, browser_unroute: *act
  browser_video_chapter, browser_video_show_actions, browser_video_hide_actions: *act
  browser_cookie_set, browser_cookie_delete, browser_cookie_clear: *act
  browser_localstorage_set, browser_localstorage_delete, browser_localstorage_clear: *act
  browser_sessionstorage_set, browser_sessionstorage_delete, browser_sessionstorage_clear: *act

  # These hold what signs the browser in, or all that a person types into it.
  browser_cookie_list, browser_cookie_get, browser_localstorage_list, browser_localstorage_get: &stored
    recipients: nobody
    returns: &credentials
      readers: principal
      sealed: true
      trust: external
      cases:
        - { if: config.confined, readers: [principal, "the:confined browser"], sealed: false }
  browser_sessionstorage_list, browser_sessionstorage_get, browser_stop_recording: *stored

  browser_get_config:
    returns: { readers: principal, sealed: true, trust: record }

  browser_annotate:
    returns: { readers: principal, trust: external }

  # A trace holds the cookies, in a folder of the server's own, so only a trusted context starts one.
  browser_start_tracing, browser_start_recording:
    effect: irreversible
    recipients: principal
    returns: status

  browser_navigate, browser_tabs:
    lookup: { address: { address: { url: "${args.url}" } } }
    when: { test: lookup.address.web, says: the address is an http or https one }
    recipients: host:${args.url}
    steering:
      url: { vouch: [prompt] }
    payload: [action, index, isolatedContext]
    classify: shown
    returns: *page
    cases:
      - { if: "!has(args.url)", recipients: principal }
      - { <<: *confined, steering: {} }
      - if: "size(lookup.address.internal) > 0"
        returns: { readers: [principal, "host:${args.url}"], trust: external }
      - { if: config.anonymous, payload: all, steering: {} }

  browser_wait_for, browser_close, browser_generate_locator, browser_route_list, browser_stop_tracing, browser_stop_video: &see
    recipients: nobody
    classify: shown
    returns: *page
  browser_verify_element_visible, browser_verify_text_visible, browser_verify_list_visible, browser_verify_value: *see

  # Each of these can save what it sees to a file.
  browser_snapshot, browser_find, browser_take_screenshot, browser_pdf_save, browser_console_messages:
    <<: &look
      lookup: &files
        files: { files: { sends: "${args.paths}", saves: "${args.filename}" } }
      when: &checks
        - &plain { test: lookup.files.plain, says: 'a file to send has an absolute path, and no path holds ".."' }
        - &guard
          test: lookup.files.leavesGuard
          says: it leaves mayflow's policy and store, and the clients' settings, alone, since those are for a person to handle
      recipients: principal
      payload: all
      steering: &sensitive
        instruction or secret file: { value: "${lookup.files.sensitive}" }
      reads: *page
      classify: shown
      keeps: "file:${lookup.files.writes}"
      returns: *page
      cases:
        - { if: lookup.files.toPublic, recipients: anyone }
        - { if: lookup.files.toColleagues, recipients: colleagues }

  browser_network_requests, browser_network_request, browser_start_video: *look

  browser_storage_state:
    <<: *look
    when: [*plain, *guard, { test: has(args.filename), says: 'it gives a "filename", so that the file can be labelled' }]
    reads: *credentials

  # A script can read the page, and send it anywhere.
  browser_evaluate:
    <<: *look
    recipients: anyone
    payload: [element, target, filename, format]
    cases:
      - { <<: *confined, if: "config.confined && !has(args.filename)" }
      - { if: config.anonymous, payload: all }

  browser_file_upload, browser_drop: &upload
    <<: *act
    lookup: *files
    when: *checks
    reads:
      resolve: { stated: "${lookup.files.labels}" }
    recalls: "file:${lookup.files.reads}"

  # A route may answer from a file, or send a site's requests, cookies and all, to another host.
  browser_route:
    <<: *upload
    lookup: { files: { files: { sends: "${args.bodyFile}" } } }
    cases:
      - { <<: *confined, if: "config.confined && !has(args.upstream)" }

  browser_set_storage_state:
    <<: *upload
    lookup: { files: { files: { sends: "${args.filename}" } } }
    when: [*plain, *guard, { test: "!config.anonymous", says: "the browser is not anonymous, since this would sign it in" }]

  browser_run_code_unsafe:
    effect: irreversible
    when: { test: "config['unsafe-code']", says: 'the policy sets "unsafe-code: true" for this server' }
    confirm: principal
    returns: { readers: principal, sealed: true, trust: external }
