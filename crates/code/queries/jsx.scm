(jsx_opening_element name: (_) @inner) @call
(jsx_self_closing_element name: (_) @inner) @call
(jsx_attribute . (property_identifier) @loose_member)
; A tag in lower case is HTML.
([(jsx_opening_element name: (identifier) @ignore)
  (jsx_closing_element name: (identifier) @ignore)
  (jsx_self_closing_element name: (identifier) @ignore)]
  (#match? @ignore "^[a-z]"))
