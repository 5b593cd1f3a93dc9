sources:
  - name: raw_shop
    description: The shop's own database, copied by dlt.
    config:
      meta: {owner: data-platform}
    tables:
      - name: customers
      - name: orders
        config:
          loaded_at_field: loaded_at
          freshness:
            warn_after: {count: 12, period: hour}
            error_after: {count: 36, period: hour}
      - name: _dlt_loads

  - name: raw_ads
    description: Daily exports of the advertising accounts.
    config:
      meta: {owner: marketing}
    tables:
      - name: spend
        config:
          loaded_at_field: loaded_at
          freshness:
            warn_after: {count: 12, period: hour}
            error_after: {count: 36, period: hour}
      - name: _reloads
