# What your own table gets, where a built-in problem brings its own.
hidden: [20] # unless model.hidden or model._target_ is given
