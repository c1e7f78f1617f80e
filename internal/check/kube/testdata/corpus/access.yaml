object:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: "Web:reader"}
  rules: [{apiGroups: [""], resources: [pods], resourceNames: [web], verbs: [get]}]
accepted:
  - {rules: null}
  - {rules.0.verbs: [anything]}
refused:
  - {apiVersion: rbac.authorization.k8s.io/v1beta1}
  - {metadata.name: web/reader}
  - {rules.0.verbs: $delete}
  - {rules.0.apiGroups: $delete}
  - {rules.0.resources: pods}
  - {rules.0: {nonResourceURLs: [/metrics], verbs: [get]}}
---
object:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: "metallb:speaker"}
  aggregationRule: {clusterRoleSelectors: [{matchLabels: {aggregate: "true"}}]}
  rules: [{nonResourceURLs: [/metrics], verbs: [get]}]
accepted:
  - {metadata.namespace: shop}
refused:
  - {rules.0.resources: [pods]}
  - {aggregationRule: {}}
---
object:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: web}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: web}
  subjects: [{kind: ServiceAccount, name: web}, {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}]
accepted:
  - {roleRef.apiGroup: "", subjects.1.apiGroup: $delete}
  - {subjects: []}
refused:
  - {roleRef: $delete}
  - {roleRef.namespace: shop}
  - {roleRef.apiGroup: rbac.authorization.k8s.io/v1}
  - {subjects.0.kind: serviceaccount}
  - {subjects.0.apiGroup: rbac.authorization.k8s.io}
---
object:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: web}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
  subjects: [{kind: ServiceAccount, name: web, namespace: shop}]
refused:
  - {roleRef.kind: Role}
  - {subjects.0.namespace: $delete}
---
object:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: guard}
  webhooks:
    - name: guard.example.com
      admissionReviewVersions: [v1]
      sideEffects: None
      failurePolicy: Ignore
      matchPolicy: Equivalent
      timeoutSeconds: 5
      namespaceSelector: {matchLabels: {guarded: "true"}}
      matchConditions: [{name: always, expression: "true"}]
      clientConfig: {service: {name: guard, namespace: guard, path: /check, port: 443}, caBundle: Cg==}
      rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods], scope: Namespaced}]
accepted:
  - {webhooks.0.clientConfig.caBundle: "", webhooks.0.rules: null}
refused:
  - {webhooks.0.name: guard}
  - {webhooks.0.sideEffects: $delete}
  - {webhooks.0.sideEffects: Unknown}
  - {webhooks.0.admissionReviewVersions: [v2]}
  - {webhooks.0.timeoutSeconds: 60}
  - {webhooks.0.clientConfig.caBundle: "-----BEGIN CERTIFICATE-----"}
  - {webhooks.0.rules.0.operations: [PATCH]}
  - {webhooks.0.rules.0.apiGroups: ["*", apps]}
  - {webhooks.0.reinvocationPolicy: Never}
  - {webhooks.0.matchConditions.0.expression: "object.("}
  - {webhooks.0.matchConditions.0.expression: "objekt.spec.paused"}
---
object:
  apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata: {name: inject}
  webhooks: [{name: inject.example.com, admissionReviewVersions: [v1], sideEffects: NoneOnDryRun, reinvocationPolicy: IfNeeded, clientConfig: {url: "https://inject.example.com/"}}]
refused:
  - {webhooks.0.clientConfig.url: "http://inject.example.com/"}
  - {webhooks.0.clientConfig: {}}
---
object:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: replicas}
  spec:
    failurePolicy: Fail
    matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments]}]}
    variables: [{name: most, expression: "5"}]
    validations: [{expression: object.spec.replicas <= variables.most}]
refused:
  - {spec.validations: []}
  - {spec.matchConstraints: $delete}
  - {spec.validations.0.expression: "object.spec.replicas <="}
  - {spec.validations.0.expression: "object.spec.replicas <= variables.least"}
---
object:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: {name: replicas}
  spec: {policyName: replicas, validationActions: [Deny]}
refused:
  - {spec.validationActions: [Deny, Warn]}
  - {spec.policyName: $delete}
---
object:
  apiVersion: apiregistration.k8s.io/v1
  kind: APIService
  metadata: {name: v1beta1.metrics.example.com}
  spec: {group: metrics.example.com, version: v1beta1, groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true, service: {name: metrics, namespace: metrics}}
refused:
  - {metadata.name: metrics}
  - {spec.versionPriority: $delete}
  - {spec.caBundle: Cg==}
---
object:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: params}
  spec:
    paramKind: {apiVersion: v1, kind: ConfigMap}
    matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods, "*", pods/*]}]}
    variables: [{name: names, expression: "object.spec.containers.map(c, c.name)"}]
    validations: [{expression: "variables.names.all(n, n in params.data) && request.userInfo.username != ''", reason: Forbidden, message: Unknown name.}]
    auditAnnotations: [{key: first, valueExpression: "string(variables.names[0])"}]
accepted:
  - {spec.validations.0.expression: "authorizer.group('').resource('pods').check('get').allowed() && namespaceObject.metadata.name != '' && quantity('1').isInteger()"}
refused:
  - {spec.paramKind: $delete}
  - {spec.validations.0.expression: "1 + 1"}
  - {spec.validations.0.reason: Wrong}
  - {spec.matchConstraints.resourceRules.0.resources: ["*", pods]}
  - {spec.matchConstraints.resourceRules.0.resources: [pods/*, pods/log]}
---
object:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: {name: params}
  spec: {policyName: params, validationActions: [Audit], paramRef: {name: a, parameterNotFoundAction: Deny}, matchResources: {objectSelector: {matchLabels: {a: b}}}}
refused:
  - {spec.paramRef.selector: {}}
  - {spec.paramRef.parameterNotFoundAction: $delete}
