(jsx_opening_element name: (_) @inner) @call
(jsx_self_closing_element name: (_) @inner) @call
(jsx_attribute . (property_identifier) @loose_member)
