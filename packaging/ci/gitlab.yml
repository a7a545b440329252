# cufarm as a job of GitLab CI. See docs/ci.md.
# It needs CUFARM_RELEASE, the address of the folder with a release's files, or CUFARM_TARBALL, the path of a tarball.

cufarm:
  image: condaforge/miniforge3
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_SUBMODULE_STRATEGY: recursive
    # GitLab caches only what is below the project's folder.
    CUFARM_HOME: $CI_PROJECT_DIR/.cufarm/home
  cache:
    # A matrix that names no toolkit takes all that are installed, so another config mustn't find these.
    key:
      prefix: $CI_JOB_NAME_SLUG
      files: [cufarm.toml]
    paths: [.cufarm/home/toolkits, .cufarm/home/cache]
    when: always
  before_script:
    - |
      if ! command -v bwrap >/dev/null; then
        apt-get -qq update
        apt-get -qq install --no-install-recommends bubblewrap cmake curl g++ git make ninja-build pkg-config >/dev/null
      fi
  script:
    - |
      mkdir -p .cufarm/program
      echo '*' >.cufarm/.gitignore
      if [ -z "${CUFARM_TARBALL:-}" ]; then
        curl -fsSL --retry 3 -o .cufarm/SHA256SUMS "$CUFARM_RELEASE/SHA256SUMS"
        name=$(grep -o "cufarm-[0-9.]*-linux-$(uname -m).tar.gz" .cufarm/SHA256SUMS)
        curl -fsSL --retry 3 -o ".cufarm/$name" "$CUFARM_RELEASE/$name"
        (cd .cufarm && sha256sum --check --ignore-missing SHA256SUMS) || exit 3
      fi
      tar -xf "${CUFARM_TARBALL:-.cufarm/$name}" -C .cufarm/program --strip-components=1
    - |
      set -- --reports .cufarm/reports --patch .cufarm/reports/fix.patch
      base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:-}}
      if [ -n "$base" ]; then
        git cat-file -e "$base" 2>/dev/null || git fetch --quiet --depth=1 origin "$base"
        set -- "$@" --base "$base"
      fi
      if [ -n "${CUFARM_SERVER:-}" ]; then
        .cufarm/program/bin/cufarm submit . "$@"
      else
        .cufarm/program/bin/cufarm check . --cache-size 2048 --logs .cufarm/reports/logs "$@"
      fi
  artifacts:
    when: always
    paths: [.cufarm/reports]
    reports:
      codequality: .cufarm/reports/code-quality.json
      junit: .cufarm/reports/junit.xml
