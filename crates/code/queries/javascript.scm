(class_declaration name: (_) @name (class_heritage (_) @base))
(class name: (_) @name (class_heritage (_) @base))
(export_statement "default" @name value: (class (class_heritage (_) @base)))
(field_definition property: (_) @name value: (_)? @value) @field
(formal_parameters (identifier) @parameter)

; A function with two names, as in `a.b = a.c = function () {}`.
(program (expression_statement
  (assignment_expression left: (member_expression object: [(identifier) @owner (member_expression object: (identifier) @owner property: (_) @_p)] property: (_) @name)
    right: (assignment_expression right: [(function_expression) (arrow_function)])) @function)
  (#not-any-of? @owner "exports" "module") (#eq? @_p "prototype"))
(program (expression_statement
  (assignment_expression right: (assignment_expression
    left: (member_expression object: [(identifier) @owner (member_expression object: (identifier) @owner property: (_) @_p)] property: (_) @name)
    right: [(function_expression) (arrow_function)])) @function)
  (#not-any-of? @owner "exports" "module") (#eq? @_p "prototype"))
(program (expression_statement
  (assignment_expression left: (member_expression object: (_) @_e property: (_) @name)
    right: (assignment_expression right: [(function_expression) (arrow_function)])) @function)
  (#any-of? @_e "exports" "module.exports"))
(program (expression_statement
  (assignment_expression right: (assignment_expression
    left: (member_expression object: (_) @_e property: (_) @name)
    right: [(function_expression) (arrow_function)])) @function)
  (#any-of? @_e "exports" "module.exports"))

; Members and inheritance without classes
((call_expression function: (_) @_f arguments: (arguments . (member_expression object: (identifier) @owner property: (_) @_p) . (object))) @extension
  (#eq? @_p "prototype") (#eq? @_f "Object.assign"))
((assignment_expression left: (member_expression object: (identifier) @owner property: (_) @_p)
  right: (call_expression function: (_) @_f arguments: (arguments . (member_expression object: (_) @base)))) @extension
  (#eq? @_p "prototype") (#eq? @_f "Object.create"))
((call_expression function: (_) @_f
  arguments: (arguments . (member_expression object: (identifier) @owner property: (_) @_p) . (member_expression object: (_) @base))) @extension
  (#eq? @_p "prototype") (#eq? @_f "Object.setPrototypeOf"))
((call_expression function: (_) @_f arguments: (arguments . (identifier) @owner . (_) @base .)) @extension
  (#any-of? @_f "inherits" "util.inherits"))
