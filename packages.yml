# elementary is a peer, pinned by your own project. Listing it here would break every project that
# installs it by git or path ("Found duplicate project"), and every `dbt deps` without the Hub.
packages: []
