name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  version:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: The tag matches dbt_project.yml
        run: |
          version=$(yq .version dbt_project.yml)
          if [ "v$version" != "$GITHUB_REF_NAME" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but dbt_project.yml says $version"
            exit 1
          fi

  test:
    needs: version
    uses: ./.github/workflows/ci.yml

  release:
    needs: test
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - name: Publish the release, with a tarball for packages.yml
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          tarball="warehouse_ops-${GITHUB_REF_NAME#v}.tar.gz"
          git archive --prefix=warehouse_ops/ --output="$tarball" HEAD
          gh release create "$GITHUB_REF_NAME" "$tarball" --verify-tag --generate-notes
