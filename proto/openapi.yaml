openapi: 3.1.0
info:
  title: cufarm
  version: "1"
  description: |
    The API of a cufarm server. Clients must tolerate new fields, new finding kinds and new values.

    `x-access` says who may call a route. An admin may call all of them.
    `anyone` needs no token. `public` needs the read or submit role, or no token when the project is public.
    `read` needs the read or submit role. `submit`, `worker` and `admin` need that role.
    A token that is scoped to a project has its role in that project alone.
security: [{token: []}, {session: []}]

paths:
  /healthz:
    get:
      summary: Whether the server answers, and can store what it is sent
      x-access: anyone
      responses:
        "200": {description: Healthy, content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      summary: The farm in numbers, in Prometheus's text format
      x-access: read
      responses:
        "200": {description: The metrics, content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /runs/{run}:
    parameters: [{$ref: "#/components/parameters/run"}]
    get:
      summary: The run's page. With a bearer token and no wish for HTML, the same as /api/v1/runs/{run}
      x-access: anyone
      responses:
        "200":
          description: The page, or the result
          content: {text/html: {}, application/json: {schema: {$ref: "#/components/schemas/Run"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/openapi.yaml:
    get:
      summary: This document
      x-access: anyone
      responses:
        "200": {description: The document, content: {application/yaml: {}}}
  /api/v1/session:
    get:
      summary: Who the caller is
      x-access: anyone
      responses:
        "200": {$ref: "#/components/responses/Session"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      summary: Sign in, keeping the token in an HttpOnly cookie
      x-access: anyone
      requestBody:
        content: {application/json: {schema: {type: object, required: [token], properties: {token: {type: string}}}}}
      responses:
        "200": {$ref: "#/components/responses/Session"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      summary: Sign out
      x-access: anyone
      responses:
        "200": {$ref: "#/components/responses/Session"}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/runs:
    post:
      summary: Submit a source
      description: |
        The body is a Submission, or a tar or zip archive with the Submission's fields in the query.
        The source is frozen, and its config and matrix are checked, before the answer.
      x-access: submit
      parameters:
        - {name: project, in: query, schema: {type: string}}
        - {name: filename, in: query, schema: {type: string}, description: "The upload's name. A .cu file needs no archive."}
        - {name: toolkit, in: query, schema: {type: string}, description: "Repeat it or use commas, as for each axis."}
        - {name: sm, in: query, schema: {type: string}}
        - {name: rdc, in: query, schema: {type: string}}
        - {name: host_compiler, in: query, schema: {type: string}}
        - {name: cuda_compiler, in: query, schema: {type: string}}
        - {name: config, in: query, schema: {type: string}}
        - {name: subdir, in: query, schema: {type: string}}
        - {name: arg, in: query, schema: {type: string}}
        - {name: target, in: query, schema: {type: string}}
        - {name: package, in: query, schema: {type: string}}
        - {name: repo, in: query, schema: {type: string}}
        - {name: ref, in: query, schema: {type: string}}
        - {name: commit, in: query, schema: {type: string}}
        - {name: parent, in: query, schema: {type: string}}
        - {name: base, in: query, schema: {type: string}}
        - {name: base_snapshot, in: query, schema: {type: string}}
        - {name: base_commit, in: query, schema: {type: string}}
        - {name: shipped, in: query, schema: {type: boolean}}
        - {name: share, in: query, schema: {type: boolean}}
        - {name: cache, in: query, schema: {type: boolean}}
        - {name: fix, in: query, schema: {type: boolean}}
      requestBody:
        content:
          application/json: {schema: {$ref: "#/components/schemas/Submission"}}
          application/octet-stream: {}
      responses:
        "202": {description: Stored, content: {application/json: {schema: {$ref: "#/components/schemas/Accepted"}}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      summary: Runs, newest first
      x-access: public
      parameters:
        - {name: project, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/ref"
        - $ref: "#/components/parameters/default_branch"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/RunPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/snapshots:
    post:
      summary: Store a tar or zip archive, to be a submission's `base_snapshot`
      x-access: submit
      requestBody: {content: {application/octet-stream: {}}}
      responses:
        "201":
          description: Stored
          content: {application/json: {schema: {type: object, properties: {id: {type: string}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}:
    parameters: [{$ref: "#/components/parameters/run"}]
    get:
      summary: A run's result
      x-access: public
      responses:
        "200": {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/cancel:
    parameters: [{$ref: "#/components/parameters/run"}]
    post:
      summary: Cancel the builds that have no result; 409 when the run is done
      x-access: submit
      responses:
        "200": {$ref: "#/components/responses/RunSummary"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/retry:
    parameters: [{$ref: "#/components/parameters/run"}]
    post:
      summary: Build again what ended as error or cancelled, and the builds that are named; 409 when there are none
      x-access: submit
      requestBody:
        required: false
        content:
          application/json:
            schema:
              type: object
              properties:
                cells:
                  $ref: "#/components/schemas/Strings"
                  description: |
                    The keys of cells and shipped builds that have ended. They take nothing from the cache.
                    In a trusted run, this needs a trusted token.
      responses:
        "200": {$ref: "#/components/responses/RunSummary"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/fix:
    parameters: [{$ref: "#/components/parameters/run"}]
    post:
      summary: Look for a patch once the run has ended. A search that ended as error starts again
      x-access: submit
      parameters: [{name: only_new, in: query, schema: {type: boolean}, description: For what the base doesn't have.}]
      responses:
        "202": {description: The run's fix., content: {application/json: {schema: {$ref: "#/components/schemas/Fix"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/patch:
    parameters: [{$ref: "#/components/parameters/run"}]
    get:
      summary: The patch, in its files' own encoding; 404 when none was asked for, and 409 while it is looked for
      x-access: public
      parameters: [{name: offered, in: query, schema: {type: boolean}, description: The patch that needs a decision.}]
      responses:
        "200": {description: A unified diff., content: {text/x-diff: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/override:
    parameters: [{$ref: "#/components/parameters/run"}]
    post:
      summary: Open the run's gate; 409 when it has none, or is overridden already
      x-access: admin
      requestBody:
        content: {application/json: {schema: {type: object, required: [reason], properties: {reason: {type: string}}}}}
      responses:
        "200": {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/events:
    parameters: [{$ref: "#/components/parameters/run"}]
    get:
      summary: Server-sent events
      description: |
        An event named `run`, with a RunSummary as its data, comes at once and then whenever the run may have changed.
        Close changes share one event. The stream stays open when the run ends, since it may be retried.
      x-access: public
      parameters:
        - {name: cell, in: query, schema: {type: string}, description: Also send an event when this key's log grows.}
      responses:
        "200": {description: The stream, content: {text/event-stream: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/reports/{format}:
    parameters:
      - $ref: "#/components/parameters/run"
      - {name: format, in: path, required: true, schema: {enum: [markdown, junit, sarif, badge, annotations, code-quality]}}
    get:
      summary: The result as Markdown, JUnit XML, SARIF, an SVG badge, GitHub's annotations or GitLab's code quality report
      x-access: public
      responses:
        "200": {description: The report, content: {"*/*": {}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/kernels:
    parameters:
      - $ref: "#/components/parameters/run"
    get:
      summary: A page of the run's kernels, each with the worst of its figures among the chosen cells
      x-access: public
      parameters:
        - {name: q, in: query, schema: {type: string}, description: Part of a name or a file.}
        - {name: sort, in: query, schema: {type: string}, description: "name, file or a figure. By default spill_stores."}
        - {name: toolkit, in: query, schema: {type: string}, description: Each other axis chooses cells too.}
        - {name: sm, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {description: Kernels, content: {application/json: {schema: {$ref: "#/components/schemas/KernelPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/cells/{key}/kernels:
    parameters: [{$ref: "#/components/parameters/run"}, {$ref: "#/components/parameters/key"}]
    get:
      summary: All the kernels of one cell; 409 unless it was measured
      x-access: public
      responses:
        "200": {description: Kernels, content: {application/json: {schema: {$ref: "#/components/schemas/KernelList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/kernel-changes:
    parameters:
      - $ref: "#/components/parameters/run"
    get:
      summary: The kernels that got worse since another run, or from one of this run's toolkits to another
      x-access: public
      parameters:
        - {name: base, in: query, schema: {type: string}, description: The id of the other run.}
        - {name: toolkit, in: query, schema: {type: string}}
        - {name: base_toolkit, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: Changes, content: {application/json: {schema: {$ref: "#/components/schemas/KernelChanges"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/kernels/{kernel}:
    parameters:
      - $ref: "#/components/parameters/run"
      - {name: kernel, in: path, required: true, schema: {type: string}, description: The `id` from a list of kernels.}
      - {name: file, in: query, schema: {type: string}, description: Tells it from its namesakes.}
      - {name: key, in: query, schema: {type: string}, description: The cell.}
    get:
      summary: One kernel in each cell, and in one cell over the latest runs of the same ref
      x-access: public
      responses:
        "200": {description: The kernel, content: {application/json: {schema: {$ref: "#/components/schemas/KernelDetail"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/kernels/{kernel}/code:
    parameters:
      - $ref: "#/components/parameters/run"
      - {name: kernel, in: path, required: true, schema: {type: string}, description: The `id` from a list of kernels.}
      - {name: file, in: query, schema: {type: string}, description: Tells it from its namesakes.}
      - {name: key, in: query, schema: {type: string}, description: The cell.}
      - {name: base, in: query, schema: {type: string}, description: A run to compare with.}
      - {name: base_key, in: query, schema: {type: string}, description: A cell to compare with.}
    get:
      summary: The kernel's source, PTX and SASS, as far as they have been made
      x-access: public
      responses:
        "200": {description: The code, content: {application/json: {schema: {$ref: "#/components/schemas/KernelCode"}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      summary: The same, and starts a run for each side that has none, or whose run ended as error
      x-access: submit
      responses:
        "200": {description: The code, content: {application/json: {schema: {$ref: "#/components/schemas/KernelCode"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/compare/{base}:
    parameters:
      - $ref: "#/components/parameters/run"
      - {name: base, in: path, required: true, schema: {type: string}, description: The id of the run to compare with.}
    get:
      summary: What changed from the base run to this one
      x-access: public
      responses:
        "200": {description: Changes, content: {application/json: {schema: {$ref: "#/components/schemas/Comparison"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/cells/{key}:
    parameters: [{$ref: "#/components/parameters/run"}, {$ref: "#/components/parameters/key"}]
    get:
      summary: One cell or shipped build, with its files and commands
      x-access: public
      responses:
        "200": {description: The build, content: {application/json: {schema: {$ref: "#/components/schemas/BuildDetail"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/cells/{key}/log:
    parameters: [{$ref: "#/components/parameters/run"}, {$ref: "#/components/parameters/key"}]
    get:
      summary: The log so far, as the build wrote it
      x-access: public
      parameters:
        - {name: offset, in: query, schema: {type: integer, default: 0}, description: Leave out this many bytes.}
      responses:
        "200": {description: The log, content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/cells/{key}/log/lines:
    parameters: [{$ref: "#/components/parameters/run"}, {$ref: "#/components/parameters/key"}]
    get:
      summary: A range of the log's lines
      x-access: public
      parameters:
        - name: from
          in: query
          schema: {type: integer, minimum: 1}
          description: By default the range lies around the first error, or at the end of a log that has none.
        - {name: count, in: query, schema: {type: integer, default: 200, minimum: 1, maximum: 2000}}
      responses:
        "200": {description: Lines, content: {application/json: {schema: {$ref: "#/components/schemas/LogLines"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/cells/{key}/log/search:
    parameters: [{$ref: "#/components/parameters/run"}, {$ref: "#/components/parameters/key"}]
    get:
      summary: The lines that hold a text, in either case
      x-access: public
      parameters:
        - {name: q, in: query, required: true, schema: {type: string}}
        - {name: from, in: query, schema: {type: integer, default: 1, minimum: 1}}
        - {name: count, in: query, schema: {type: integer, default: 200, minimum: 1, maximum: 2000}}
      responses:
        "200": {description: Matches, content: {application/json: {schema: {$ref: "#/components/schemas/LogMatches"}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/projects:
    get:
      summary: Projects, by name
      x-access: public
      parameters: [{$ref: "#/components/parameters/limit"}, {$ref: "#/components/parameters/cursor"}]
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/ProjectPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}:
    parameters: [{$ref: "#/components/parameters/project"}]
    get:
      summary: One project
      x-access: public
      responses:
        "200": {$ref: "#/components/responses/Project"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      summary: Change a project's settings
      x-access: admin
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties: {public: {type: boolean}, allow_network: {type: boolean}, default_branch: {type: [string, "null"]}}
      responses:
        "200": {$ref: "#/components/responses/Project"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/forge:
    parameters: [{$ref: "#/components/parameters/project"}]
    get:
      summary: The project's connection to its forge, without credentials
      x-access: admin
      responses:
        "200": {$ref: "#/components/responses/Forge"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      summary: Connect the project, or change its connection. A token is tried on the forge first
      x-access: admin
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/ForgeChanges"}}}}
      responses:
        "200": {$ref: "#/components/responses/Forge"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      summary: Forget the forge, its credentials and what waits for it
      x-access: admin
      responses:
        "204": {description: Forgotten}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/webhook:
    parameters: [{$ref: "#/components/parameters/project"}]
    post:
      summary: A delivery from the project's forge; 401 without that forge's proof of the secret
      x-access: anyone
      requestBody: {content: {application/json: {}, application/x-www-form-urlencoded: {}}}
      responses:
        "200": {$ref: "#/components/responses/Receipt"}
        "202": {$ref: "#/components/responses/Receipt"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/history:
    parameters: [{$ref: "#/components/parameters/project"}]
    get:
      summary: Each build's status over a page of runs
      x-access: public
      parameters:
        - $ref: "#/components/parameters/ref"
        - $ref: "#/components/parameters/default_branch"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200": {description: History, content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/compatibility:
    parameters: [{$ref: "#/components/parameters/project"}]
    get:
      summary: Whether the project runs on a card, by the default branch's latest trusted run
      x-access: public
      parameters:
        - {name: card, in: query, required: true, schema: {type: string}, description: A card's name or an SM.}
        - {name: toolkit, in: query, schema: {type: string}, description: By default each toolkit of that run.}
      responses:
        "200":
          description: Answers
          content: {application/json: {schema: {$ref: "#/components/schemas/Compatibility"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/badge.svg:
    parameters: [{$ref: "#/components/parameters/project"}]
    get:
      summary: A badge with the verdict of the default branch's latest trusted run
      x-access: public
      responses:
        "200": {description: The badge, content: {image/svg+xml: {}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/explain:
    post:
      summary: Diagnose the log of a build or a program
      x-access: read
      requestBody:
        content:
          text/plain: {}
          application/json: {schema: {type: object, required: [log], properties: {log: {type: string}}}}
      responses:
        "200": {description: Findings, content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/inspect:
    post:
      summary: On which GPUs the binary or archive in the body starts; 503 while another is being inspected
      x-access: submit
      parameters:
        - {name: name, in: query, schema: {type: string}, description: "The file's name, without a folder."}
        - {name: promise, in: query, schema: {type: string}, description: "SMs, cards or generations, with commas between."}
        - {name: exclude, in: query, schema: {type: string}, description: A pattern of files to leave out. It may repeat.}
        - name: dispatches
          in: query
          schema: {type: string}
          description: A pattern of libraries that pick their kernels by GPU. It may repeat.
      requestBody: {content: {application/octet-stream: {}}}
      responses:
        "200":
          description: The answer, also when a promise is broken or a file within the archive can't be read
          content: {application/json: {schema: {$ref: "#/components/schemas/Inspection"}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/gpus:
    get:
      summary: The GPUs and CUDA releases that cufarm knows
      x-access: anyone
      responses:
        "200": {description: Tables, content: {application/json: {schema: {$ref: "#/components/schemas/Gpus"}}}}
  /api/v1/toolkits:
    get:
      summary: What the live workers offer, each toolkit once
      x-access: read
      responses:
        "200": {description: Offers, content: {application/json: {schema: {$ref: "#/components/schemas/Toolkits"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/workers:
    get:
      summary: The live workers, by name
      x-access: read
      parameters: [{$ref: "#/components/parameters/limit"}, {$ref: "#/components/parameters/cursor"}]
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/WorkerPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/worker-tokens:
    post:
      summary: Make a token with which a worker joins
      x-access: admin
      responses:
        "200":
          description: The token, which is shown only here, and the id that revokes it
          content: {application/json: {schema: {type: object, properties: {id: {type: string}, token: {type: string}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/queue:
    get:
      summary: The runs that haven't ended, oldest first, with their open jobs
      x-access: read
      parameters: [{$ref: "#/components/parameters/limit"}, {$ref: "#/components/parameters/cursor"}]
      responses:
        "200": {description: A page, content: {application/json: {schema: {$ref: "#/components/schemas/QueuePage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/cluster:
    get:
      summary: The pools in which the server starts workers, and their jobs
      x-access: read
      responses:
        "200": {description: Empty lists without a cluster, content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/leases:
    post:
      summary: Announce a worker and wait for a job
      x-access: worker
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/LeaseRequest"}}}}
      responses:
        "200": {description: A job, content: {application/json: {schema: {$ref: "#/components/schemas/Lease"}}}}
        "204": {description: No job came in time}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs/{job}/snapshot:
    parameters: [{$ref: "#/components/parameters/job"}, {$ref: "#/components/parameters/lease"}]
    get:
      summary: The job's source
      x-access: worker
      responses:
        "200": {description: The snapshot, content: {application/octet-stream: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs/{job}/base:
    parameters: [{$ref: "#/components/parameters/job"}, {$ref: "#/components/parameters/lease"}]
    get:
      summary: The source of a gated job's base
      x-access: worker
      responses:
        "200": {description: The snapshot, content: {application/octet-stream: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs/{job}/progress:
    parameters: [{$ref: "#/components/parameters/job"}, {$ref: "#/components/parameters/lease"}]
    post:
      summary: Say how far a build has got
      x-access: worker
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Progress"}}}}
      responses:
        "204": {description: Noted}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/wanted-toolkits:
    post:
      summary: Ask which toolkits trusted runs wait for, and say how the installation of one goes
      x-access: worker
      requestBody:
        content:
          application/json: {schema: {type: object, properties: {toolkit: {type: [string, "null"]}, news: {type: string}}}}
      responses:
        "200":
          description: The releases
          content: {application/json: {schema: {type: object, properties: {toolkits: {$ref: "#/components/schemas/Strings"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs/{job}/heartbeat:
    parameters: [{$ref: "#/components/parameters/job"}, {$ref: "#/components/parameters/lease"}]
    post:
      summary: Keep the lease
      x-access: worker
      responses:
        "204": {description: Kept}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs/{job}/logs/{key}:
    parameters:
      - $ref: "#/components/parameters/job"
      - $ref: "#/components/parameters/key"
      - $ref: "#/components/parameters/lease"
    post:
      summary: Add to a task's log, which its report closes
      x-access: worker
      parameters:
        - {name: offset, in: query, schema: {type: integer}, description: The bytes sent before under this lease.}
      requestBody: {content: {application/octet-stream: {}}}
      responses:
        "204": {description: Stored}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs/{job}/reports:
    parameters: [{$ref: "#/components/parameters/job"}, {$ref: "#/components/parameters/lease"}]
    post:
      summary: Report one task; only its first report counts
      x-access: worker
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/TaskReport"}}}}
      responses:
        "204": {description: Stored}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs/{job}/bundles/{sha256}:
    parameters:
      - $ref: "#/components/parameters/job"
      - {name: sha256, in: path, required: true, schema: {type: string}, description: Of the body.}
      - $ref: "#/components/parameters/lease"
    post:
      summary: Upload what a GPU needs of a build, before the report that names it
      x-access: worker
      requestBody: {content: {application/octet-stream: {}}}
      responses:
        "204": {description: Stored}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs/{job}/bundle:
    parameters: [{$ref: "#/components/parameters/job"}, {$ref: "#/components/parameters/lease"}]
    get:
      summary: What a GPU's lease is to run
      x-access: worker
      responses:
        "200": {description: The bundle, content: {application/octet-stream: {}}}
        "400": {$ref: "#/components/responses/Problem", description: The lease is a builder's.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs/{job}/cache/{entry}:
    parameters:
      - $ref: "#/components/parameters/job"
      - {name: entry, in: path, required: true, schema: {type: string}, description: The entry's key.}
      - $ref: "#/components/parameters/lease"
    get:
      summary: The first entry with this key in the lease's cache scopes
      x-access: worker
      parameters:
        - {name: from, in: query, schema: {type: integer, default: 0}, description: How many of the scopes to skip.}
      responses:
        "200":
          description: The entry
          headers:
            Cufarm-Scope: {schema: {type: integer}, description: "Its place in `cache_scopes`, from 0."}
            Cufarm-Checksum: {schema: {type: string}, description: The body's SHA-256.}
          content: {application/octet-stream: {}}
        "204": {description: There is none}
        default: {$ref: "#/components/responses/Problem"}
    put:
      summary: Store an entry of up to 128 MiB in the lease's first cache scope
      x-access: worker
      parameters:
        - {name: Cufarm-Checksum, in: header, required: true, schema: {type: string}, description: The body's SHA-256.}
      requestBody: {content: {application/octet-stream: {}}}
      responses:
        "204": {description: Taken}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs/{job}/smoke-report:
    parameters: [{$ref: "#/components/parameters/job"}, {$ref: "#/components/parameters/lease"}]
    post:
      summary: End a GPU's lease; only its first report counts
      x-access: worker
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/SmokeReport"}}}}
      responses:
        "204": {description: Stored}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs/{job}/release:
    parameters: [{$ref: "#/components/parameters/job"}, {$ref: "#/components/parameters/lease"}]
    post:
      summary: Hand back the unreported tasks without using up an attempt
      x-access: worker
      responses:
        "204": {description: Released}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    session: {type: apiKey, in: cookie, name: cufarm_session, description: "On port 8080, also cufarm_session_8080."}

  parameters:
    run: {name: run, in: path, required: true, schema: {type: string}}
    key: {name: key, in: path, required: true, schema: {type: string}, description: A cell's or shipped build's key.}
    project: {name: project, in: path, required: true, schema: {type: string}, description: Percent-encoded.}
    job: {name: job, in: path, required: true, schema: {type: string}}
    lease:
      name: Cufarm-Lease
      in: header
      required: true
      schema: {type: string}
      description: The lease's token. The answer is 409 once the lease is lost.
    limit: {name: limit, in: query, schema: {type: integer, default: 30, minimum: 1, maximum: 200}}
    cursor: {name: cursor, in: query, schema: {type: string}, description: The `next_cursor` of the page before.}
    ref: {name: ref, in: query, schema: {type: string}, description: Only runs of this ref.}
    default_branch:
      name: default_branch
      in: query
      schema: {type: boolean}
      description: Only trusted runs of the default branch.

  responses:
    Problem:
      description: An RFC 9457 problem document
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Session: {description: The caller, content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}}
    Project: {description: The project, content: {application/json: {schema: {$ref: "#/components/schemas/Project"}}}}
    Forge: {description: The connection, content: {application/json: {schema: {$ref: "#/components/schemas/Forge"}}}}
    Receipt:
      description: What became of the delivery
      content:
        application/json: {schema: {type: object, properties: {result: {enum: [queued, repeated, ended, noted, ignored]}}}}
    RunSummary: {description: The run, content: {application/json: {schema: {$ref: "#/components/schemas/RunSummary"}}}}

  schemas:
    Strings: {type: array, items: {type: string}}
    Cursor: {type: [string, "null"], description: Null on the last page.}
    State: {enum: [queued, running, done, cancelled]}
    Verdict: {enum: [pass, fail, error, null]}
    Status: {enum: [pending, pass, fail, unsupported, error, cancelled]}
    StatusOrNull: {enum: [pending, pass, fail, unsupported, error, cancelled, null]}
    SmokeStatus: {enum: [pending, pass, fail, error, not-run]}
    Coverage: {type: object, additionalProperties: {enum: [native, jit, partial, none]}, description: By SM number.}
    Problem:
      type: object
      properties: {type: {type: string}, title: {type: string}, status: {type: integer}, detail: {type: string}}
    Health:
      type: object
      properties: {status: {enum: [ok]}}
    Session:
      type: object
      properties:
        role: {enum: [admin, submit, read, worker, null], description: Null when nobody is signed in.}
        name: {type: string}
        trusted: {type: boolean}
        project: {type: [string, "null"], description: The one project that the token is for.}

    BuildRequest:
      type: object
      additionalProperties: false
      description: Settings beside those of cufarm.toml.
      properties:
        subdir: {type: [string, "null"]}
        args: {$ref: "#/components/schemas/Strings", description: After the config's.}
        targets: {$ref: "#/components/schemas/Strings", description: In the place of the config's.}
        packages: {$ref: "#/components/schemas/Strings"}
    Inferred:
      type: array
      description: The settings that cufarm chose by itself.
      items:
        type: object
        properties:
          setting: {type: string, description: "A key of `[build]`, or toolkit_path, program or network."}
          value: {type: string}
          reason: {type: string}
    Progress:
      type: object
      properties:
        key: {type: string}
        step: {type: string}
        compiled: {type: integer}
        total: {type: integer, description: The CUDA sources in the build's folder.}
        errors: {$ref: "#/components/schemas/Strings", description: The first few that it printed.}
    Submission:
      type: object
      additionalProperties: false
      properties:
        repo: {type: string, description: A git URL. A trusted token for all projects may also name the server's own files.}
        ref: {type: string, description: "A branch, tag or commit. Beside an archive it is a label."}
        commit: {type: string, description: Labels an archive.}
        parent: {type: string, description: The only parent of `commit`.}
        project: {type: string, description: By default the repository's name.}
        base: {type: string, description: The ref to gate the run against.}
        base_snapshot: {type: string, description: "The base's source, from POST /api/v1/snapshots."}
        base_commit: {type: string, description: Labels `base_snapshot`.}
        config: {type: string, description: The text of a cufarm.toml that replaces the source's own.}
        matrix:
          type: object
          additionalProperties: false
          description: Each axis is a list or one value, and may hold numbers. It replaces that of cufarm.toml.
          properties: {toolkits: {}, sm: {}, rdc: {}, host_compilers: {}, cuda_compilers: {}}
        build: {$ref: "#/components/schemas/BuildRequest"}
        shipped: {type: boolean, default: true}
        share: {type: boolean, default: true}
        cache: {type: boolean, default: true}
        fix: {type: boolean, default: false, description: Look for a patch once the run has ended.}
    Accepted:
      type: object
      properties:
        id: {type: string}
        url: {type: string, description: "The run's page. Asked with a bearer token, it gives the result."}

    Finding:
      type: object
      properties:
        kind: {type: string}
        severity: {enum: [error, warning, note]}
        file: {type: [string, "null"]}
        line: {type: [integer, "null"]}
        message: {type: string}
        hint: {type: string}
        fingerprint: {type: string}
        remedy: {type: [object, "null"], properties: {description: {type: string}, verified: {type: boolean}}}
        excerpt:
          type: [object, "null"]
          properties: {first_line: {type: integer}, lines: {$ref: "#/components/schemas/Strings"}}
        echoes: {$ref: "#/components/schemas/Strings"}
        component: {type: [string, "null"], description: "With missing-component, the part of the toolkit."}
        package: {type: [string, "null"], description: The conda-forge package that has what is missing.}
        edit_at: {oneOf: [{$ref: "#/components/schemas/Place"}, {type: "null"}], description: "The line to edit, where that isn't the finding's own."}
        places: {type: array, items: {$ref: "#/components/schemas/Place"}, description: Its other lines in the project.}
    Place: {type: object, properties: {file: {type: string}, line: {type: integer}}}
    Mends:
      type: array
      items:
        type: object
        properties:
          description: {type: string}
          decision: {type: [string, "null"], description: What a person must decide.}
          kind: {type: string, description: Of the finding that it is for.}
          files: {$ref: "#/components/schemas/Strings"}
          fingerprints: {$ref: "#/components/schemas/Strings"}
    Fix:
      type: object
      properties:
        state: {enum: [pending, done, error], description: With error the patch is what was proven until then.}
        passes: {type: boolean, description: "The whole matrix passes with the patch, and nothing is left."}
        summary: {type: string}
        patch: {type: string, description: "A unified diff. A file that isn't UTF-8 is in git's binary form."}
        fixed: {$ref: "#/components/schemas/Mends"}
        left:
          type: array
          description: The findings that stay. Their lines are those of the patched files.
          items:
            allOf:
              - $ref: "#/components/schemas/Finding"
              - properties: {reason: {type: string}, boundary: {type: string}, keys: {$ref: "#/components/schemas/Strings"}}
        backed_out:
          type: array
          items:
            type: object
            properties: {description: {type: string}, reason: {type: string}, fingerprints: {$ref: "#/components/schemas/Strings"}}
        offered_patch: {type: string, description: "It needs a decision, and goes on top of `patch`."}
        offered: {$ref: "#/components/schemas/Mends"}
        proof:
          type: array
          items: {type: object, properties: {key: {type: string}, label: {type: string}, before: {type: string}, after: {type: string}}}
        run: {type: [string, "null"], description: "The run with the patch. While it is pending, the current trial."}
        trials: {type: integer}
    Findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
    Explanation:
      type: object
      properties: {findings: {$ref: "#/components/schemas/Findings"}}
    Artifacts:
      type: array
      items:
        type: object
        properties:
          path: {type: string}
          coverage: {$ref: "#/components/schemas/Coverage"}
          driver: {$ref: "#/components/schemas/Drivers"}
          libraries: {$ref: "#/components/schemas/Strings", description: NVIDIA's shared libraries that it names.}
          device_code:
            type: array
            items:
              type: object
              properties:
                code: {type: string, description: "As -gencode spells it: sm_86, compute_90a or lto_80."}
                images: {type: integer}
                bytes: {type: integer, description: "As stored, so after any compression."}
          dispatches: {type: boolean, description: It holds separate kernels for different GPUs.}
    Drivers: {type: object, additionalProperties: {type: string}, description: "By SM number, the oldest Linux driver branch."}
    Inspection:
      type: object
      properties:
        verdict: {$ref: "#/components/schemas/Verdict", description: "Of the promise. Without one it is null, or `error` when a file can't be read."}
        promised: {$ref: "#/components/schemas/Strings"}
        coverage: {$ref: "#/components/schemas/Coverage"}
        driver: {$ref: "#/components/schemas/Drivers"}
        libraries: {$ref: "#/components/schemas/Strings"}
        artifacts: {$ref: "#/components/schemas/Artifacts"}
        findings: {$ref: "#/components/schemas/Findings"}
        unreadable: {type: array, items: {type: object, properties: {path: {type: string}, reason: {type: string}}}}
        files: {type: integer, description: All that were looked at.}
    BuildKey:
      type: object
      description: Where a build lies in the matrix. A job and a lease have these fields too, except `key` and `sm`.
      properties:
        key: {type: string, description: The identity across runs.}
        platform: {type: string}
        toolkit: {type: string}
        host_compiler: {type: string}
        cuda_compiler: {type: string, description: 'As "nvcc 12.9.86" or "clang 22.1.8". A build from an earlier release has plain "nvcc".'}
        variant: {type: string}
        sm: {type: [string, "null"], description: Null or absent for a shipped build.}
        rdc: {enum: ["off", "on", project, null], description: Null or absent for a shipped build.}
    Build:
      allOf: [{$ref: "#/components/schemas/BuildKey"}]
      properties:
        required: {type: boolean}
        status: {$ref: "#/components/schemas/Status"}
        findings: {$ref: "#/components/schemas/Findings"}
        duration_ms: {type: [integer, "null"]}
        packages: {type: array, items: {type: string}, description: "Those of its environment, as name=version=build."}
        smoke: {$ref: "#/components/schemas/SmokeStatus", description: The worst of the project's own tests.}
        smoke_reason: {type: [string, "null"], description: Why a build that passed has `not-run` or `error` there.}
        smoke_results: {$ref: "#/components/schemas/SmokeResults"}
        reused: {$ref: "#/components/schemas/Reuse"}
        sources: {oneOf: [{$ref: "#/components/schemas/Sources"}, {type: "null"}]}
        thrust: {type: [string, "null"], description: The version of the toolkit's Thrust.}
        minimum: {oneOf: [{$ref: "#/components/schemas/Minimum"}, {type: "null"}]}
        inferred: {$ref: "#/components/schemas/Inferred"}
        kernel_totals: {oneOf: [{$ref: "#/components/schemas/KernelTotals"}, {type: "null"}]}
    KernelTotals:
      type: object
      description: Of a cell that passed.
      properties:
        kernels: {type: integer}
        spilling: {type: integer}
        code_bytes: {type: integer, description: "Of all machine code, with device functions."}
    KernelFigures:
      type: object
      description: Sizes are in bytes. See docs/kernels.md.
      properties:
        registers: {type: integer}
        spill_stores: {type: integer}
        spill_loads: {type: integer}
        stack: {type: integer}
        shared: {type: integer}
        code_bytes: {type: integer}
        max_threads: {type: integer}
        occupancy: {type: integer}
    Kernel:
      allOf: [{$ref: "#/components/schemas/KernelFigures"}]
      properties: {name: {type: string}, file: {type: string}}
    KernelList:
      type: object
      properties: {kernels: {type: array, items: {$ref: "#/components/schemas/Kernel"}}}
    FiguresByCell: {type: array, items: {oneOf: [{$ref: "#/components/schemas/KernelFigures"}, {type: "null"}]}}
    MeasuredCells:
      type: array
      items:
        allOf: [{$ref: "#/components/schemas/BuildKey"}]
        properties: {kernel_totals: {$ref: "#/components/schemas/KernelTotals"}}
    KernelPage:
      type: object
      properties:
        run: {$ref: "#/components/schemas/RunSummary"}
        measured: {$ref: "#/components/schemas/MeasuredCells"}
        keys: {$ref: "#/components/schemas/Strings", description: "Of the chosen cells, in the order of each kernel's `cells`."}
        kernels:
          type: array
          items:
            allOf: [{$ref: "#/components/schemas/Kernel"}]
            properties: {id: {type: string}, cells: {$ref: "#/components/schemas/FiguresByCell"}}
        total: {type: integer}
        next_cursor: {type: [string, "null"]}
    KernelDetail:
      type: object
      properties:
        run: {$ref: "#/components/schemas/RunSummary"}
        name: {type: string}
        file: {type: string}
        measured: {$ref: "#/components/schemas/MeasuredCells"}
        cells: {$ref: "#/components/schemas/FiguresByCell"}
        key: {type: string, description: The cell of the history.}
        history:
          type: array
          description: The oldest first.
          items:
            type: object
            properties:
              run: {type: string}
              commit: {type: [string, "null"]}
              figures: {$ref: "#/components/schemas/KernelFigures"}
    KernelChanges:
      type: object
      properties:
        total: {type: integer}
        worse:
          type: array
          description: The gravest first.
          items:
            type: object
            properties:
              id: {type: string, description: A gate's changes have none.}
              kernel: {$ref: "#/components/schemas/Kernel"}
              before: {oneOf: [{$ref: "#/components/schemas/KernelFigures"}, {type: "null"}]}
              key: {type: string}
              label: {type: string}
              concerns: {$ref: "#/components/schemas/Strings"}
              rank: {type: integer, description: "0 for spills, 1 for occupancy, 2 for the largest block, 3 for growth."}
    Assembly:
      type: array
      items: {type: object, properties: {text: {type: string}, source_line: {type: integer}}}
    KernelListing:
      type: object
      properties:
        file: {type: string}
        source: {type: object, properties: {first_line: {type: integer}, lines: {$ref: "#/components/schemas/Strings"}}}
        ptx: {$ref: "#/components/schemas/Assembly"}
        sass: {$ref: "#/components/schemas/Assembly"}
        problem: {type: [string, "null"]}
    ListingState:
      type: object
      properties:
        state: {enum: [absent, pending, done, error]}
        run: {type: [string, "null"], description: That makes it.}
        listing: {oneOf: [{$ref: "#/components/schemas/KernelListing"}, {type: "null"}]}
        problem: {type: [string, "null"]}
    KernelCode:
      allOf: [{$ref: "#/components/schemas/ListingState"}]
      properties:
        base: {oneOf: [{$ref: "#/components/schemas/ListingState"}, {type: "null"}]}
        diff: {type: [object, "null"], properties: {ptx: {type: string}, sass: {type: string}}}
    Sources:
      type: object
      description: How many of the project's CUDA sources a build compiled for its target.
      properties:
        compiled: {type: integer}
        total: {type: integer}
        skipped: {$ref: "#/components/schemas/Strings", description: "Sorted. Of very many, only the first."}
    Minimum:
      type: object
      description: The lowest SM or toolkit that the project takes, when its own check has refused the build.
      properties:
        sm: {type: [string, "null"]}
        toolkit: {type: [string, "null"]}
    Reuse:
      type: object
      description: The work that a build didn't have to do itself.
      properties:
        result: {type: boolean, description: Its whole result is that of an earlier build of the same source.}
        build_of: {type: [string, "null"], description: "The SM whose configure step, host code and links it shared."}
        compiles: {type: integer, description: The nvcc calls that the cache answered.}
    SmokeResults:
      type: array
      items:
        type: object
        properties:
          name: {type: string}
          status: {$ref: "#/components/schemas/SmokeStatus"}
          suite: {enum: [built-in, load, project], description: Only `project` speaks of the project's results.}
          card: {type: string}
          driver: {type: string}
          start: {enum: [native, jit, partial, none, null]}
          cuda_arch: {type: [integer, "null"], description: The `__CUDA_ARCH__` that a built-in kernel saw.}
          reason: {type: [string, "null"]}
          output: {type: string, description: "Its last 4 KiB, unless it passed."}
          kind: {type: [string, "null"], description: "Of its finding, if it failed."}
          part_of: {type: [string, "null"], description: "The test whose command ran this one, through CTest, Meson or pytest."}
          found: {type: boolean, description: "cufarm found it, and the config doesn't name it."}
          counts: {type: boolean, description: False for a found test that fails and passes in no other build.}
          duration_ms: {type: integer}
          numbers:
            type: [object, "null"]
            description: What it computed, if it has `drift`.
            properties:
              values: {type: string, description: With spaces between.}
              tolerance: {type: object, properties: {relative: {type: number}, absolute: {type: number}}}
    Cell:
      allOf: [{$ref: "#/components/schemas/Build"}]
    ShippedBuild:
      allOf: [{$ref: "#/components/schemas/Build"}]
      properties:
        coverage: {$ref: "#/components/schemas/Coverage"}
        artifacts: {$ref: "#/components/schemas/Artifacts"}
    BuildDetail:
      description: The fields of a Cell or of a ShippedBuild, and these.
      allOf: [{$ref: "#/components/schemas/Cell"}, {$ref: "#/components/schemas/ShippedBuild"}]
      properties:
        run: {$ref: "#/components/schemas/RunSummary"}
        files: {$ref: "#/components/schemas/Strings", description: The CUDA sources that nvcc was given.}
        commands: {$ref: "#/components/schemas/Strings", description: "The nvcc calls, as shell lines."}
        worker: {type: [string, "null"]}
        faults: {type: integer, description: The attempts that ended in a fault of the farm.}
        config: {type: [string, "null"], description: The text of the cufarm.toml that the run used.}
        overrides: {$ref: "#/components/schemas/BuildRequest"}
        base_build:
          type: [object, "null"]
          description: The build system and folder that a gated run takes from its base.
          properties: {system: {type: string}, subdir: {type: string}}
    RunHead:
      type: object
      properties:
        id: {type: string}
        project: {type: string}
        state: {$ref: "#/components/schemas/State"}
        verdict: {$ref: "#/components/schemas/Verdict"}
        verdict_reason: {type: [string, "null"]}
        repo: {type: [string, "null"]}
        ref: {type: [string, "null"]}
        commit: {type: [string, "null"]}
        snapshot: {type: string}
        trusted: {type: boolean}
        created_at: {type: string, format: date-time}
        finished_at: {type: [string, "null"], format: date-time}
    RunSummary:
      allOf: [{$ref: "#/components/schemas/RunHead"}]
      properties:
        gated: {type: boolean, description: "Whether it has a gate, decided or not."}
        gate: {$ref: "#/components/schemas/Verdict"}
        gate_reason: {type: [string, "null"]}
        counts:
          type: object
          additionalProperties: {type: integer}
          description: Cells and shipped builds together, for every status.
    RunSummaryOrNull: {oneOf: [{$ref: "#/components/schemas/RunSummary"}, {type: "null"}]}
    RunSummaries: {type: array, items: {$ref: "#/components/schemas/RunSummary"}}
    Run:
      allOf: [{$ref: "#/components/schemas/RunHead"}]
      properties:
        gate: {$ref: "#/components/schemas/Verdict"}
        gate_reason: {type: [string, "null"]}
        gate_details: {oneOf: [{$ref: "#/components/schemas/GateDetails"}, {type: "null"}]}
        waiting_for: {$ref: "#/components/schemas/Strings", description: What no live worker offers.}
        progress: {type: array, items: {$ref: "#/components/schemas/Progress"}, description: Of the builds that have run for a while.}
        inferred: {$ref: "#/components/schemas/Inferred"}
        fix: {oneOf: [{$ref: "#/components/schemas/Fix"}, {type: "null"}], description: Once one was asked for.}
        building: {$ref: "#/components/schemas/Strings", description: The keys of the pending builds that a worker has.}
        causes:
          type: array
          items:
            type: object
            properties:
              finding: {$ref: "#/components/schemas/Finding"}
              boundary: {type: string}
              keys: {$ref: "#/components/schemas/Strings"}
        cells: {type: array, items: {$ref: "#/components/schemas/Cell"}}
        shipped: {type: array, items: {$ref: "#/components/schemas/ShippedBuild"}}
    Policy: {enum: [no-regressions, strict]}
    GateDetails:
      type: object
      description: A run with a gate has these from its start. Its `gate` stays null until its base's run has ended too.
      properties:
        policy: {$ref: "#/components/schemas/Policy"}
        base: {type: string}
        base_commit: {type: [string, "null"]}
        base_run: {type: [string, "null"]}
        advisory_run: {type: [string, "null"], description: The run with the request's own cufarm.toml.}
        request: {type: [object, "null"], properties: {number: {type: integer}, url: {type: string}}}
        blockers: {$ref: "#/components/schemas/Strings"}
        notes: {$ref: "#/components/schemas/Strings"}
        changes:
          type: [array, "null"]
          description: The builds that aren't `unchanged`, once the run has been compared with its base.
          items:
            type: object
            properties:
              key: {type: string}
              change: {enum: [broken, fixed, changed, added, removed]}
              regressions: {$ref: "#/components/schemas/Strings"}
        new_fingerprints: {$ref: "#/components/schemas/Strings", description: Of the findings that the base lacks.}
        kernel_changes: {$ref: "#/components/schemas/KernelChanges"}
        overridden:
          type: [object, "null"]
          properties: {by: {type: string}, reason: {type: string}, at: {type: string, format: date-time}}
    RunPage:
      type: object
      properties: {runs: {$ref: "#/components/schemas/RunSummaries"}, next_cursor: {$ref: "#/components/schemas/Cursor"}}
    Comparison:
      type: object
      properties:
        run: {$ref: "#/components/schemas/RunSummary"}
        base: {$ref: "#/components/schemas/RunSummary"}
        builds:
          type: array
          items:
            allOf: [{$ref: "#/components/schemas/BuildKey"}]
            properties:
              change:
                enum: [broken, fixed, changed, added, removed, unchanged]
                description: What the gate counts as a regression is `broken`, whether or not the build is required.
              regressions: {$ref: "#/components/schemas/Strings", description: What got worse in a `broken` one.}
              required: {type: boolean}
              before: {$ref: "#/components/schemas/StatusOrNull"}
              after: {$ref: "#/components/schemas/StatusOrNull"}
              new_findings: {$ref: "#/components/schemas/Findings", description: Those that the base's build lacks.}
    LogLines:
      type: object
      properties:
        lines: {$ref: "#/components/schemas/Strings", description: Each is cut at 16 KiB.}
        first_line: {type: integer}
        total_lines: {type: integer}
        first_error_line: {type: [integer, "null"], description: A build that passed has none.}
        complete: {type: boolean, description: False while the log may grow or start again.}
    LogMatches:
      type: object
      properties:
        matches: {type: array, items: {type: object, properties: {line: {type: integer}, text: {type: string}}}}
        total: {type: integer, description: How many lines of the whole log match.}
        next_from: {type: [integer, "null"], description: "The next line that matches, when there are more."}

    Project:
      type: object
      properties:
        name: {type: string}
        public: {type: boolean}
        allow_network: {type: boolean, description: Its trusted builds may download what they ask for.}
        default_branch: {type: [string, "null"], description: With null it is inferred from the runs.}
        default_run: {$ref: "#/components/schemas/RunSummaryOrNull", description: The run whose verdict is the default branch's.}
        runs: {$ref: "#/components/schemas/RunSummaries", description: "The latest 12, newest first."}
    ForgeSettings:
      type: object
      properties:
        kind: {type: string, description: "One of the forges that `cufarm project add --help` lists."}
        repo: {type: string, description: An http or https URL.}
        api: {type: string}
        farm_url: {type: string, description: "This server, as the forge and its users reach it."}
        policy: {$ref: "#/components/schemas/Policy"}
        branches: {$ref: "#/components/schemas/Strings", description: Patterns of the other branches to build.}
        fork_gpus: {type: boolean}
        fix_requests: {type: boolean, description: cufarm may open a request when a new toolkit breaks the default branch.}
        nightly_hour: {type: integer, minimum: 0, maximum: 23, description: UTC.}
    ForgeChanges:
      description: A new connection needs `repo`, `token` and `secret`. A missing field keeps its value.
      allOf: [{$ref: "#/components/schemas/ForgeSettings"}]
      properties:
        token: {type: string, writeOnly: true}
        secret: {type: string, writeOnly: true, minLength: 16, description: The webhook's.}
        notify_url: {type: string, writeOnly: true, description: Empty for none.}
    Forge:
      allOf: [{$ref: "#/components/schemas/ForgeSettings"}]
      properties:
        default_branch: {type: string}
        webhook_url: {type: string}
        notifies: {type: boolean}
        undelivered: {type: integer, description: "The statuses, comments and notices that wait in the outbox."}
        problem: {type: [string, "null"], description: "Why the latest of them failed, or why the open requests can't be read."}
    ProjectPage:
      type: object
      properties:
        projects: {type: array, items: {$ref: "#/components/schemas/Project"}}
        next_cursor: {$ref: "#/components/schemas/Cursor"}
    History:
      allOf: [{$ref: "#/components/schemas/RunPage"}]
      properties:
        builds:
          type: array
          items:
            allOf: [{$ref: "#/components/schemas/BuildKey"}]
            properties:
              statuses: {type: array, items: {$ref: "#/components/schemas/StatusOrNull"}, description: One for each run.}
              works:
                type: array
                items: {type: [boolean, "null"]}
                description: For each run, whether it built, passed its smoke tests and kept its promises.
              first_failure:
                description: Where its present failure began, on the default branch or else on that of its latest answer.
                type: [object, "null"]
                properties:
                  run: {type: string}
                  commit: {type: [string, "null"]}
                  bisect_from: {type: string, description: "The last commit that worked, if others may lie between."}
    Compatibility:
      type: object
      properties:
        sm: {type: string}
        card: {type: [string, "null"], description: The card that the name was taken for. Null for an SM.}
        cards: {type: string, description: The best known cards with this SM.}
        run: {$ref: "#/components/schemas/RunSummaryOrNull"}
        answers:
          type: array
          description: Never empty.
          items:
            type: object
            properties:
              toolkit: {type: [string, "null"]}
              answer:
                enum: [starts, partial, builds, fails, not-tested]
                description: |
                  `starts`: the project's own build starts on the card. `partial`: only some of its device code does.
                  `builds`: the source builds for the card, but its own build isn't known to start there.
              reason: {type: string, description: The answer in plain sentences.}
              run: {type: [string, "null"], description: The run that has the build `key`.}
              start: {enum: [native, jit, partial, none, null]}
              source: {$ref: "#/components/schemas/StatusOrNull", description: The status of the card's cell.}
              key: {type: [string, "null"], description: The build that the answer rests on.}

    Gpus:
      type: object
      properties:
        gpus:
          type: array
          items:
            type: object
            properties:
              sm: {type: string}
              generation: {type: string}
              tegra: {type: boolean}
              cards: {$ref: "#/components/schemas/Strings"}
        releases:
          type: array
          items:
            type: object
            properties:
              version: {type: string}
              sms: {$ref: "#/components/schemas/Strings"}
              default_sm: {type: string}
              driver: {type: string, description: The first Linux driver branch that compiles its PTX.}
    Offers:
      type: array
      items:
        type: object
        properties:
          platform: {type: string}
          version: {type: string}
          sms: {$ref: "#/components/schemas/Strings"}
          default_sm: {type: string}
          host_compilers: {$ref: "#/components/schemas/Strings", description: The default comes first.}
          refused_host_compilers: {$ref: "#/components/schemas/Strings"}
          nvcc: {type: string, description: Its whole version.}
          cuda_compilers:
            type: array
            description: Those beside nvcc.
            items:
              type: object
              properties:
                compiler: {type: string}
                sms: {$ref: "#/components/schemas/Strings"}
                refusal: {type: [string, "null"], description: Why it can't use this toolkit.}
    Toolkits:
      type: object
      properties: {toolkits: {$ref: "#/components/schemas/Offers"}}
    GpuOffer:
      type: [object, "null"]
      description: Each GPU is a worker of its own, with no toolkits.
      properties:
        platform: {type: string}
        model: {type: string}
        sm: {type: string}
        memory_mib: {type: integer}
        driver: {type: string}
        cuda: {type: string, description: The newest release that the driver knows.}
        sanitizer: {type: boolean}
        fault: {type: [string, "null"], description: Why it is out of service.}
    WorkerPage:
      type: object
      properties:
        workers:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              slots: {type: integer}
              toolkits: {$ref: "#/components/schemas/Offers"}
              gpu: {$ref: "#/components/schemas/GpuOffer"}
              last_seen: {type: string, format: date-time}
              set_aside:
                type: [object, "null"]
                description: While it gets no jobs, because its builds keep ending in faults of the farm.
                properties: {until: {type: string, format: date-time}, reason: {type: string}}
              jobs: {type: array, items: {type: object, properties: {id: {type: string}, run: {type: string}}}}
        next_cursor: {$ref: "#/components/schemas/Cursor"}
    Cluster:
      type: object
      properties:
        problem: {type: [string, "null"], description: "Why the jobs can't be followed, so that none is started."}
        pools:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              runs: {enum: [builds, smoke]}
              partition: {type: [string, "null"]}
              account: {type: [string, "null"]}
              cpus: {type: integer}
              memory_mib: {type: [integer, "null"]}
              time_limit_seconds: {type: integer}
              gres: {type: [string, "null"]}
              max_workers: {type: integer}
              toolkits:
                description: This and `gpus` are what its last workers offered, and null before the first.
                oneOf: [{$ref: "#/components/schemas/Offers"}, {type: "null"}]
              gpus: {type: [array, "null"], items: {$ref: "#/components/schemas/GpuOffer"}}
              setback:
                type: [object, "null"]
                properties:
                  reason: {type: string, description: Of the last failure.}
                  failures: {type: integer, description: In a row.}
                  retry_at: {type: string, format: date-time}
        jobs:
          type: array
          description: All that aren't over, oldest first, and then the last ten to end, newest first.
          items:
            type: object
            properties:
              name: {type: string, description: Its workers' names begin with it.}
              id: {type: [string, "null"], description: Slurm's.}
              pool: {type: string}
              state: {enum: [submitting, pending, running, ended, failed]}
              reason: {type: [string, "null"], description: "Why it waits, or how it ended."}
              node: {type: [string, "null"]}
              joined: {type: boolean, description: Whether its worker has reached the server.}
              submitted_at: {type: string, format: date-time}
              ended_at: {type: [string, "null"], format: date-time}
    QueuePage:
      type: object
      properties:
        runs:
          type: array
          items:
            allOf: [{$ref: "#/components/schemas/RunSummary"}]
            properties:
              waiting_for: {$ref: "#/components/schemas/Strings"}
              jobs:
                type: array
                description: Empty until the run is planned.
                items:
                  allOf: [{$ref: "#/components/schemas/BuildKey"}]
                  properties:
                    id: {type: string}
                    shipped: {type: boolean}
                    queued: {type: integer, description: Builds that no worker holds.}
                    running: {type: integer}
                    workers: {$ref: "#/components/schemas/Strings"}
                    waiting_for: {type: [string, "null"], description: Why its queued builds wait.}
        next_cursor: {$ref: "#/components/schemas/Cursor"}

    LeaseRequest:
      type: object
      properties:
        protocol: {type: integer}
        worker: {type: string, description: Unique for each worker process.}
        slots: {type: integer}
        toolkits: {$ref: "#/components/schemas/Offers"}
        wait_seconds: {type: integer, description: The server may answer sooner.}
        gpu: {$ref: "#/components/schemas/GpuOffer"}
    Lease:
      allOf: [{$ref: "#/components/schemas/BuildKey"}]
      description: A GPU's lease has `bundle`, and none of the fields about the source, the cache and coverage.
      properties:
        job: {type: string}
        token: {type: string}
        heartbeat_ms: {type: integer}
        run: {type: string}
        snapshot: {type: string, description: The SHA-256 of the snapshot's file.}
        base_snapshot: {type: [string, "null"], description: "That of a gated run's base, from which its settings are inferred."}
        base_choices: {oneOf: [{$ref: "#/components/schemas/Inferred"}, {type: "null"}], description: "What the base's run chose, once it has."}
        network: {type: boolean}
        trusted: {type: boolean}
        share: {type: boolean}
        cache_scopes:
          $ref: "#/components/schemas/Strings"
          description: Whose cache entries the job may read. It writes to the first. Empty without the cache.
        refresh: {type: boolean, description: "The job reads nothing from the cache, and replaces its entries."}
        alone: {type: boolean, description: "Its one task is on its last attempt, and must run with no other build."}
        build: {type: object, description: The build table of cufarm.toml with the variant merged in.}
        tasks:
          type: array
          items:
            type: object
            properties:
              key: {type: string}
              sm: {type: [string, "null"]}
              smoke: {type: boolean, description: "If it passes, a GPU is to run it, and needs its bundle."}
        smoke_tests: {type: array, items: {type: object}, description: The smoke entries of cufarm.toml.}
        test_budget: {type: integer, description: "Seconds for the tests that are found. With 0, none are looked for."}
        bundle: {type: string, description: "In a GPU's lease, the SHA-256 of what its one task is to run."}
        run_sms: {$ref: "#/components/schemas/Strings"}
        ships: {$ref: "#/components/schemas/Strings"}
        promised: {$ref: "#/components/schemas/Strings"}
        listing:
          type: [object, "null"]
          description: The kernel whose code the report is to have.
          properties: {key: {type: string}, name: {type: string}, file: {type: string}}
    SmokeReport:
      type: object
      properties:
        outcome:
          type: object
          properties:
            status: {enum: [pass, fail, error, not-run]}
            reason: {type: [string, "null"]}
            results: {$ref: "#/components/schemas/SmokeResults"}
            findings: {$ref: "#/components/schemas/Findings"}
        retry: {type: boolean, description: "With `error`, a fault that another attempt may not meet."}
    TaskReport:
      type: object
      properties:
        bundle: {type: [string, "null"], description: The SHA-256 of the one that was uploaded.}
        bundle_fault: {type: [string, "null"], description: "Why there is none, though the task asked for it."}
        reused: {$ref: "#/components/schemas/Reuse"}
        sources: {oneOf: [{$ref: "#/components/schemas/Sources"}, {type: "null"}]}
        thrust: {type: [string, "null"], description: The version of the toolkit's Thrust.}
        minimum: {oneOf: [{$ref: "#/components/schemas/Minimum"}, {type: "null"}]}
        inferred: {$ref: "#/components/schemas/Inferred"}
        fix_its: {type: array, items: {type: object}, description: "The edits that the worker proposes, as common/fix_it.hpp has them."}
        kernel_totals: {oneOf: [{$ref: "#/components/schemas/KernelTotals"}, {type: "null"}]}
        kernels: {type: array, items: {type: object}, description: "By source, as proto/kernels.hpp has them."}
        listing: {oneOf: [{$ref: "#/components/schemas/KernelListing"}, {type: "null"}]}
        key: {type: string}
        status: {enum: [pass, fail, unsupported, error]}
        retry: {type: boolean, description: "With `error`, a fault that another attempt may not meet."}
        findings: {$ref: "#/components/schemas/Findings"}
        files: {$ref: "#/components/schemas/Strings"}
        stopped: {$ref: "#/components/schemas/Strings", description: "Those of `files` that nvcc didn't read to their end, and the host code that a failed build didn't."}
        commands: {$ref: "#/components/schemas/Strings"}
        coverage: {$ref: "#/components/schemas/Coverage"}
        artifacts: {$ref: "#/components/schemas/Artifacts"}
        duration_ms: {type: integer}
        packages: {type: array, items: {type: string}}
