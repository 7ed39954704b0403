(class_specifier name: (_) @name body: (_)) @class
(class_specifier name: (_) @name (base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base))
(struct_specifier name: (_) @name (base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base))
(namespace_definition name: (namespace_identifier) @name) @module
(namespace_definition name: (nested_namespace_specifier (namespace_identifier) @name)) @module
(namespace_definition name: (_ (nested_namespace_specifier (namespace_identifier) @name))) @module
(namespace_definition name: (_ (_ (nested_namespace_specifier (namespace_identifier) @name)))) @module
(namespace_alias_definition name: (_) @import (_) @value .)
(alias_declaration name: (_) @name type: (type_descriptor type: (_) @type)) @alias
(concept_definition name: (_) @name) @interface
(optional_parameter_declaration type: (_) @type declarator: (_) @name) @parameter
(for_range_loop type: (_) @type declarator: (_) @name right: (_) @each) @parameter
(init_declarator declarator: (_) @name value: (_) @value)
(structured_binding_declarator (identifier) @parameter)
(type_parameter_declaration (type_identifier) @parameter)
[(lambda_expression) (for_range_loop)] @scope

(this) @use
(namespace_identifier) @type_use
(field_initializer . (field_identifier) @use)
(qualified_identifier scope: (_) @object name: (_) @member) @same
(template_type name: (_) @inner arguments: (template_argument_list . (_) @argument)) @generic
(template_type name: (type_identifier) @inner arguments: (template_argument_list . (_) . (_) @last) (#match? @inner "map$")) @generic
(namespace_alias_definition (nested_namespace_specifier . (_) @object (_) @member) @same)
(namespace_alias_definition (_ (nested_namespace_specifier . (_) @object (_) @member) @same))
(template_function name: (_) @inner) @same
(template_method name: (_) @inner) @same
(type_descriptor type: (_) @inner) @same
(new_expression type: (_) @inner) @call
; These call a constructor. `Cart cart(limit);` has the form of a prototype.
(declaration type: (_) @inner declarator: (init_declarator value: [(argument_list) (initializer_list)])) @call
(compound_statement (declaration type: (_) @inner declarator: [(identifier) (function_declarator)]) @call (#not-match? @call "^extern"))
(compound_literal_expression type: (_) @inner) @call
(template_function name: (_) @_maker arguments: (template_argument_list . (_) @inner) @call (#any-of? @_maker "make_unique" "make_shared"))
