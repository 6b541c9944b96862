// Parameters: run this first. Null lets a query choose.
:params {namespace: 'default', episode: null, object: null, task: null, action: null}
